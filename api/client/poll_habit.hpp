#pragma once

#include <algorithm>
#include <chrono>

namespace rdsd::client {

/// Learns from a thread's waits whether the next is worth polling for.
class poll_habit {
public:
  /// How long to poll, when it does.
  static constexpr std::chrono::microseconds window{100};

  bool wants_to_poll() const { return misses_ < patience || rest_ == 0; }

  void note_poll(bool paid) {
    misses_ = paid ? 0 : std::min(misses_ + 1, patience + most_doublings);
    rest_ = misses_ < patience ? 0 : 1U << (misses_ - patience);
  }

  /// A short sleep may have been no more than the waking of all the processes on the way, so only
  /// another try can tell. Those get rarer for as long as they fail.
  void note_sleep(std::chrono::nanoseconds length) {
    if (length > short_sleep) {
      misses_ = std::min(misses_, patience);
      rest_ = 1;
    } else if (rest_ > 0) {
      --rest_;
    }
  }

private:
  /// How many polls in a row may be in vain.
  static constexpr unsigned patience = 8;
  static constexpr unsigned most_doublings = 6;
  static constexpr std::chrono::microseconds short_sleep{500};

  unsigned misses_ = 0;
  /// How many short sleeps are to come before the next try.
  unsigned rest_ = 0;
};

} // namespace rdsd::client
