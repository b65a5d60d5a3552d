#pragma once

#include "transport/protocol/wire/link_frames.hpp"

#include <algorithm>

namespace rdsd {

/// One link's signs of life: when it is probed, what answers a probe, and when it speaks unasked.
class link_pulse {
public:
  using duration = link_time::duration;

  /// How long a link may say nothing while it takes in the parts of something large.
  static constexpr std::chrono::milliseconds max_reticence{20};

  void sent(link_time now) { sent_at_ = now; }
  /// Something other than an echo has arrived. Returns whether that ends a wait for an answer.
  bool heard(link_time now) {
    heard_at_ = now;
    return std::exchange(awaited_, false);
  }

  bool was_heard_within(duration span, link_time now) const { return now - heard_at_ < span; }

  probe_frame probe(link_time now) {
    awaited_ = true;
    probed_at_ = now;
    return {++serial_};
  }

  /// The round trip, if this answers the latest probe. Any other echo of a probe says nothing.
  std::optional<duration> on_echo(const echo_frame& echo, link_time now) {
    if (echo.serial != serial_ || !probed_at_)
      return std::nullopt;
    heard(now);
    const auto trip = now - *std::exchange(probed_at_, std::nullopt);
    least_trip_ = least_trip_ == duration{} ? trip : std::min(least_trip_, trip);
    return trip;
  }
  duration least_round_trip() const { return least_trip_; }

  /// For a link that has part of a frame or datagram. Its sender's probes are queued behind the
  /// rest, and no ack is due before the end, so on a slow network it would seem dead.
  bool owes_sign_of_life(link_time now) const { return now - sent_at_ >= max_reticence; }

private:
  link_time sent_at_;
  link_time heard_at_;
  std::optional<link_time> probed_at_;
  duration least_trip_{};
  std::uint64_t serial_ = 0;
  bool awaited_ = false;
};

} // namespace rdsd
