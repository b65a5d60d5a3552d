#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace rdsd {

/// Delays between attempts. They double up to a limit, and are jittered so that two ends that
/// failed together do not try together.
class backoff {
public:
  using duration = std::chrono::microseconds;

  backoff(duration first, duration limit) : first_(first), limit_(limit), ceiling_(first) {}

  /// Between half the present ceiling and all of it, as `random` decides.
  duration next(std::uint64_t random) {
    const auto half = ceiling_ / 2;
    ceiling_ = std::min(ceiling_ * 2, limit_);
    return half + duration{random % static_cast<std::uint64_t>(half.count() + 1)};
  }

  void reset() { ceiling_ = first_; }

private:
  duration first_;
  duration limit_;
  duration ceiling_;
};

} // namespace rdsd
