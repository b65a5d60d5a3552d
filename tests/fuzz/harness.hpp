#pragma once

#include "api/base/codec.hpp"

#include <string>
#include <string_view>
#include <vector>

/// What the fuzz targets share. docs/fuzzing.md says what each one checks.
namespace rdsd::fuzz {

inline byte_view bytes_of(std::string_view text) {
  return std::as_bytes(std::span{text});
}

inline std::string_view text_of(byte_view bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

[[noreturn]] void violated(const char* property);

inline void require(bool holds, const char* property) {
  if (!holds)
    violated(property);
}

/// Reads an input as a series of values. Past its end they are zero or empty.
class script {
public:
  explicit script(byte_view input) : rest_(input) {}

  bool is_over() const { return rest_.rest().empty(); }
  template <wire_number T>
  T take() {
    return rest_.take<T>();
  }
  std::uint32_t below(std::size_t limit) {
    return static_cast<std::uint32_t>(take<std::uint8_t>() % limit);
  }
  /// For an enumeration that ends in `count`.
  template <class Enum>
  Enum pick() {
    return static_cast<Enum>(below(static_cast<std::size_t>(Enum::count)));
  }

  /// Bytes behind their length, and all that is left. In both a short code stands for a long run of
  /// zeroes, so that a small input can hold large frames.
  std::string piece();
  std::string rest();

private:
  std::string expand(byte_view coded);

  byte_reader rest_;
  std::size_t zeroes_left_ = 300U << 10;
};

/// Writes what a `script` reads.
class seed {
public:
  template <wire_number... T>
  seed& put(T... values) {
    (text_.append(text_of(std::as_bytes(std::span{&values, 1}))), ...);
    return *this;
  }
  seed& piece(std::string_view bytes);
  seed& rest(std::string_view bytes);

  const std::string& text() const { return text_; }

private:
  std::string text_;
};

/// Small decisions, such as where a stream is cut. They repeat when they run out.
class choices {
public:
  explicit choices(std::string values) : values_(std::move(values)) {}

  std::uint32_t below(std::uint32_t limit) {
    return values_.empty() ? 0
                           : static_cast<std::uint8_t>(values_[used_++ % values_.size()]) % limit;
  }

  /// `stream` in parts of any size from one byte up. Their number is bounded.
  std::vector<std::string_view> cut(std::string_view stream);

private:
  std::string values_;
  std::size_t used_ = 0;
};

/// A copy with nothing around it, so that AddressSanitizer sees a read past its end.
inline std::vector<std::byte> exact_copy(std::string_view text) {
  const auto bytes = bytes_of(text);
  return {bytes.begin(), bytes.end()};
}

// Each target defines these two.

/// Returns whether the code under test took all of the input as valid. It must for every seed.
bool run(script& input);
std::vector<seed> seeds();

} // namespace rdsd::fuzz
