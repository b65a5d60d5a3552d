#pragma once

#include "integration/harness/node.hpp"

#include <chrono>
#include <ctime>
#include <stdexcept>

namespace rdsd::harness {

inline std::chrono::nanoseconds cpu_time(const node& of) {
  clockid_t clock{};
  timespec used{};
  if (::clock_getcpuclockid(of.process().pid(), &clock) != 0 || ::clock_gettime(clock, &used) != 0)
    throw std::runtime_error{"cannot read the daemon's CPU time"};
  return std::chrono::seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec};
}

} // namespace rdsd::harness
