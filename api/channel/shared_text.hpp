#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <string>
#include <string_view>

namespace rdsd::channel {

/// Up to `Bytes` of text without a NUL. A reader that races the writer may get a mixture.
template <std::size_t Bytes>
class shared_text {
public:
  void store(std::string_view text) {
    for (std::size_t i = 0; i < Bytes; ++i)
      letters_[i].store(i < text.size() ? text[i] : '\0', std::memory_order_relaxed);
  }

  std::string load() const {
    std::string text;
    for (const auto& each : letters_)
      text.push_back(each.load(std::memory_order_relaxed));
    text.resize(std::min(text.find('\0'), Bytes));
    return text;
  }

private:
  std::array<std::atomic<char>, Bytes> letters_;
};

} // namespace rdsd::channel
