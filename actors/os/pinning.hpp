#pragma once

#include "api/base/result.hpp"

#include <vector>

namespace rdsd {

/// CPUs have numbers below this.
inline constexpr unsigned max_cpus = 1024;

/// Keeps the calling thread on one CPU.
result<> pin_thread(unsigned cpu);

/// Fails unless a thread of this process could be pinned to each.
result<> check_cpus(const std::vector<unsigned>& cpus);

} // namespace rdsd
