#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>

namespace rdsd::channel {

/// How often a polling node looks for new datagrams in a channel. Each look takes from the client
/// the cache lines that it sends with, which can halve the rate of one that sends without pause. So
/// the looks at such a stream move apart. Any slower sender is looked at on every turn.
class look_pace {
public:
  using clock = std::chrono::steady_clock;

  static constexpr std::chrono::nanoseconds longest_gap = std::chrono::microseconds{40};

  bool is_due(clock::time_point now) const { return now - last_look_ >= gap_; }

  /// A look has found `count` new datagrams.
  void note(clock::time_point now, std::uint64_t count) {
    const auto since = now - std::exchange(last_look_, now);
    const bool streams = since.count() > 0 && count > 1 &&
                         static_cast<std::uint64_t>(since / slowest_stream) < count;
    gap_ = streams ? std::min(gap_ + growth, longest_gap) : std::chrono::nanoseconds{};
  }

  /// The sender was held up until now, which says nothing of its pace.
  void excuse(clock::time_point now) { last_look_ = now; }

private:
  /// The time per datagram. A gap grows slowly, so that it is a fraction of the burst so far.
  static constexpr std::chrono::nanoseconds slowest_stream{2000};
  static constexpr std::chrono::nanoseconds growth{2000};

  clock::time_point last_look_;
  std::chrono::nanoseconds gap_{};
};

} // namespace rdsd::channel
