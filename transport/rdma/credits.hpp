#pragma once

#include "transport/rdma/receive_seat.hpp"

namespace rdsd::rdma {

/// What one end of a link may send. Each fragment of a packet spends a credit, which stands for a
/// receive that the other end has posted, so no send finds its receiver unready. A fragment that
/// only grants credits spends the grant slot instead. That comes back with whatever the other end
/// sends next and is no reason to send, so two idle ends fall silent.
class credits {
public:
  /// `ours` is what the other end granted while connecting.
  credits(std::uint32_t ours, receive_seat& seat) : seat_(seat), ours_(ours) {}

  /// Call it before a round of the next three.
  void top_up() { seat_.top_up(); }
  bool may_send() const { return ours_ > 0 && !seat_.holds_up_sending(); }
  bool is_grant_due() const {
    return has_slot_ && seat_.is_grant_due() && !seat_.holds_up_sending();
  }

  /// Pays for one fragment, and writes into its header what it grants.
  void spend(fragment_header& header) {
    if (header.only_grants())
      has_slot_ = false;
    else
      --ours_;
    seat_.announce(header);
  }

  result<> on_fragment(const fragment_header& header) {
    if (ours_ + header.credits > UINT16_MAX || (header.returns_slot && has_slot_))
      return failure{EPROTO, "RDMA fragment grants more credits than a link can have"};
    ours_ += header.credits;
    has_slot_ = has_slot_ || header.returns_slot;
    return seat_.on_fragment(header);
  }

private:
  receive_seat& seat_;
  std::uint32_t ours_;
  bool has_slot_ = true;
};

} // namespace rdsd::rdma
