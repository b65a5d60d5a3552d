#pragma once

#include "api/base/result.hpp"

#include <atomic>
#include <functional>

namespace rdsd::rdma {

/// What a node may register, over all its devices and loops. Any thread may use it.
class memory_budget {
public:
  /// Says that this many bytes are more than the cap, and what to do about it.
  using explainer = std::function<failure(std::size_t needed_bytes)>;

  memory_budget(std::size_t cap_bytes, explainer exceeded)
      : cap_bytes_(cap_bytes), exceeded_(std::move(exceeded)) {}

  result<> take(std::size_t bytes) {
    return take_within(cap_bytes_, bytes) ? result<>{} : exceeded_(used_bytes() + bytes);
  }
  /// For what only saves work. It leaves the last quarter to links.
  [[nodiscard]] bool take_if_plentiful(std::size_t bytes) { return take_within(plenty(), bytes); }
  void give_back(std::size_t bytes) { used_bytes_ -= bytes; }

  std::size_t cap_bytes() const { return cap_bytes_; }
  std::size_t used_bytes() const { return used_bytes_; }
  std::size_t free_bytes() const { return cap_bytes_ - used_bytes_; }
  /// Whether some of the last quarter is in use.
  bool is_tight() const { return used_bytes_ > plenty(); }

private:
  std::size_t plenty() const { return cap_bytes_ - cap_bytes_ / 4; }

  bool take_within(std::size_t limit, std::size_t bytes) {
    for (auto used = used_bytes_.load(); used + bytes <= limit;)
      if (used_bytes_.compare_exchange_weak(used, used + bytes))
        return true;
    return false;
  }

  std::size_t cap_bytes_;
  explainer exceeded_;
  std::atomic<std::size_t> used_bytes_{0};
};

} // namespace rdsd::rdma
