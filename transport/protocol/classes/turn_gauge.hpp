#pragma once

#include "transport/protocol/links/link_path.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace rdsd {

/// How long a turn on a link is, and how much may lie unsent below its scheduler. Nothing overtakes
/// either, so they follow the link's speed: short on a slow link, and long enough to keep a fast
/// one busy.
class turn_gauge {
public:
  static constexpr std::size_t least_bytes = 16U << 10;
  static constexpr std::size_t most_bytes = 256U << 10;
  /// A turn is what the link has lately carried in this time.
  static constexpr std::chrono::microseconds turn_time{500};
  static constexpr auto measured_over = 16 * turn_time;

  /// A power of two.
  std::size_t bytes() const { return bytes_; }

  /// What may be in flight for turns of this size to be able to grow.
  static std::size_t window_for(std::size_t turn_bytes, link_time::duration round_trip) {
    const auto trip_in_turns = static_cast<std::size_t>(round_trip / turn_time);
    return 2 * turn_bytes * (2 + trip_in_turns);
  }

  void note_sent(std::size_t bytes, link_time now) {
    sent_ += bytes;
    if (now - since_ < measured_over)
      return;
    const auto turns = static_cast<std::size_t>((now - std::exchange(since_, now)) / turn_time);
    const auto fitting = std::exchange(sent_, 0) / turns;
    // One slow stretch may be a pause of the sender, so it falls a step at a time.
    const auto next = fitting < bytes_ / 4 * 3 ? bytes_ / 2 : std::max(bytes_, fitting);
    bytes_ = std::bit_floor(std::clamp(next, least_bytes, most_bytes));
  }

private:
  std::size_t bytes_ = least_bytes;
  std::size_t sent_ = 0;
  link_time since_;
};

} // namespace rdsd
