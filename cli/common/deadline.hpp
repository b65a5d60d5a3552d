#pragma once

#include <rdsd/types.hpp>

#include <chrono>

namespace rdsd::cli {

/// The end of a wait whose length the user gave with --timeout, where 0 means that it has none.
class deadline {
public:
  explicit deadline(std::chrono::milliseconds length) : length_(length) {}

  void restart() { start_ = clock::now(); }
  std::chrono::nanoseconds elapsed() const { return clock::now() - start_; }
  bool has_passed() const { return remaining().milliseconds() == 0; }
  rds::timeout remaining() const {
    return length_.count() == 0 ? rds::forever : rds::timeout{length_ - elapsed()};
  }
  double length_seconds() const { return std::chrono::duration<double>{length_}.count(); }

private:
  using clock = std::chrono::steady_clock;

  std::chrono::milliseconds length_;
  clock::time_point start_ = clock::now();
};

} // namespace rdsd::cli
