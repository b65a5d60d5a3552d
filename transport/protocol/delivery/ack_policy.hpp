#pragma once

#include "transport/protocol/wire/frames.hpp"

#include <chrono>
#include <optional>

namespace rdsd {

/// When an ack travels alone. It waits a moment for a data packet to take it along, unless it is
/// urgent or frees much; and at most one is in flight, so a slow link gets the newest only.
class ack_policy {
public:
  static constexpr std::chrono::milliseconds delay{1};
  static constexpr std::size_t prompt_bytes = 256U << 10;

  void owe(const ack_frame& ack, std::size_t new_bytes, bool urgent) {
    owed_ = {ack.acknowledged, ack.base, std::max(ack.wanted, owed_ ? owed_->wanted : 0)};
    bytes_ += new_bytes;
    due_ = due_ || urgent || bytes_ >= prompt_bytes;
  }

  /// A data packet has taken `ack` along.
  void carried(const ack_frame& ack) {
    if (owed_ && ack.acknowledged >= owed_->acknowledged && ack.base >= owed_->base &&
        ack.wanted >= owed_->wanted)
      settle();
  }

  void delay_over() { due_ = owed_.has_value(); }
  /// The link is done with the ack that `take_due` gave.
  void landed() { in_flight_ = false; }

  /// The ack to send now, if any.
  std::optional<ack_frame> take_due() {
    if (!due_ || in_flight_)
      return std::nullopt;
    in_flight_ = true;
    return settle();
  }

  /// Whether `delay_over` should be called after `delay`.
  bool is_waiting() const { return owed_ && !due_; }

private:
  std::optional<ack_frame> settle() {
    bytes_ = 0;
    due_ = false;
    return std::exchange(owed_, std::nullopt);
  }

  std::optional<ack_frame> owed_;
  std::size_t bytes_ = 0;
  bool due_ = false;
  bool in_flight_ = false;
};

} // namespace rdsd
