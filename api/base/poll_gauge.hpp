#pragma once

#include <sched.h>

#include <algorithm>
#include <chrono>

namespace rdsd {

/// Whether it pays to poll before sleeping. A poller yields, since plain spinning would starve the
/// process that it waits for. On a crowded machine that hands whole time slices to others, while a
/// sleeper would be woken at once; so a slow yield stops the polling for a while.
class poll_gauge {
public:
  using clock = std::chrono::steady_clock;

  bool pays(clock::time_point now) const { return now >= resume_at_; }

  /// Returns the time afterwards.
  clock::time_point yield() {
    const auto before = clock::now();
    sched_yield();
    const auto after = clock::now();
    if (after - before > slow_yield)
      resume_at_ = after + std::min<clock::duration>(30 * (after - before), longest_rest);
    return after;
  }

private:
  static constexpr std::chrono::microseconds slow_yield{1000};
  static constexpr std::chrono::milliseconds longest_rest{200};

  clock::time_point resume_at_;
};

} // namespace rdsd
