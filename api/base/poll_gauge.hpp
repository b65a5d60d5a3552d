#pragma once

#include <chrono>

namespace rdsd {

/// Whether it pays to poll before sleeping. A poller yields, since plain spinning would starve the
/// process that it waits for. On a crowded machine that hands whole time slices to others, while a
/// sleeper would be woken at once; so slow yields stop the polling for a while.
class poll_gauge {
public:
  using clock = std::chrono::steady_clock;

  bool pays(clock::time_point now) const { return now >= resume_at_; }

  /// Returns the time afterwards.
  clock::time_point yield();
  /// A yield of that length has ended.
  void note_yield(clock::time_point now, clock::duration length);

private:
  clock::time_point resume_at_;
  /// What the recent slow yields have cost, less what the quick ones since have saved.
  clock::duration debt_{};
};

} // namespace rdsd
