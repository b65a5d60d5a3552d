#pragma once

#include "transport/protocol/wire/frames.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace rdsd::kernel {

/// What to acknowledge to a kernel over one RDMA link. It goes with the link, because a kernel that
/// has restarted must not hear of a number from another.
class link_acks {
public:
  enum class debt : std::uint8_t { none, ordinary, urgent };

  void note_arrival(sequence last) { arrived_ = last; }
  /// The kernel has asked for an ack of all that has arrived.
  void note_request() { requested_ = arrived_; }

  /// The ack stops short of the oldest datagram that still waits for its socket.
  sequence current(std::optional<sequence> oldest_waiting) const {
    return oldest_waiting ? std::min(arrived_, *oldest_waiting - 1) : arrived_;
  }
  bool covers_all(sequence ack) const { return ack >= arrived_; }

  /// A packet has taken `ack` along. Returns whether that is news to the kernel.
  bool note_carried(sequence ack) {
    if (ack <= std::exchange(carried_, ack))
      return false;
    dealt_with_ = ack;
    return true;
  }

  /// Whether `ack` needs a packet of its own. Each number is owed once.
  debt take_debt(sequence ack) {
    if (ack <= dealt_with_)
      return debt::none;
    const bool meets_request = std::exchange(dealt_with_, ack) < requested_ && requested_ <= ack;
    return meets_request ? debt::urgent : debt::ordinary;
  }

private:
  sequence arrived_ = 0;
  sequence requested_ = 0;
  sequence dealt_with_ = 0;
  sequence carried_ = 0;
};

} // namespace rdsd::kernel
