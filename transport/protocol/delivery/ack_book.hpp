#pragma once

#include "transport/protocol/delivery/receive_window.hpp"
#include "transport/protocol/delivery/send_window.hpp"

#include <algorithm>

namespace rdsd {

/// What a connection has yet to say in acks on one link, and whether that is urgent. An ack also
/// carries our own base, and our wish for a prompt ack. `ack_policy` decides when one goes alone.
class ack_book {
public:
  /// The peer needs no ack for numbers up to this one.
  void begin_after(sequence known) { told_ = known; }
  /// The peer wants a prompt ack once this number is settled.
  void note_wish(sequence wanted) { peer_wants_ = std::max(peer_wants_, wanted); }
  /// One must go even if nothing more has been settled.
  void make_due() { is_due_ = true; }
  void make_urgent() { is_urgent_ = true; }

  bool has_news(const receive_window& in) const { return in.settled() > told_; }

  /// In these, `hurry` says that a sender is waiting for the acks of what is in flight.
  bool is_urgent(const send_window& out, const receive_window& in, bool hurry) const {
    return is_urgent_ || (peer_wants_ != 0 && peer_wants_ <= in.settled()) ||
           (out.has_numbers_in_flight() && must_ask(out, hurry));
  }

  bool is_owed(const send_window& out, const receive_window& in, bool hurry) const {
    return is_due_ || in.settled() != told_ || is_urgent(out, in, hurry);
  }

  /// The ack that says all there is to say. The caller sees that it is sent.
  ack_frame take(const send_window& out, const receive_window& in, bool hurry) {
    told_ = in.settled();
    is_due_ = is_urgent_ = false;
    if (peer_wants_ <= told_)
      peer_wants_ = 0;
    const bool asks = must_ask(out, hurry);
    if (asks)
      asked_for_ = out.highest_sent();
    return {told_, out.base(), asks ? asked_for_ : 0};
  }

private:
  bool must_ask(const send_window& out, bool hurry) const {
    return hurry && asked_for_ < out.highest_sent();
  }

  sequence told_ = 0;
  sequence peer_wants_ = 0;
  sequence asked_for_ = 0;
  bool is_due_ = false;
  bool is_urgent_ = false;
};

} // namespace rdsd
