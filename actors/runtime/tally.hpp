#pragma once

#include <atomic>
#include <cstdint>

namespace rdsd::rt {

/// A count that one thread adds to and any may read.
class tally {
public:
  void add(std::uint64_t amount) { value_.store(value() + amount, std::memory_order_relaxed); }
  std::uint64_t value() const { return value_.load(std::memory_order_relaxed); }

private:
  std::atomic<std::uint64_t> value_{0};
};

} // namespace rdsd::rt
