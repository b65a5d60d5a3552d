#pragma once

#include "transport/protocol/wire/hello.hpp"

namespace rdsd {

/// Which of the links on one path is kept. Both ends come to the same answer.
class link_choice {
public:
  struct candidate {
    /// Rises with each link of this daemon.
    std::uint64_t serial = 0;
    bool dialed = false;
    std::uint64_t peer_incarnation = 0;
    hello dialers;
  };

  /// `serial` is that of the node's newest link.
  explicit link_choice(std::uint64_t serial) : adopted_at_(serial) {}

  /// Whether `link` replaces whichever is in use. `serial` is that of the node's newest link.
  bool offer(const candidate& link, std::uint64_t serial) {
    if (!link.dialed &&
        (link.peer_incarnation != seen_incarnation_ || link.dialers.dial > seen_dial_)) {
      seen_incarnation_ = link.peer_incarnation;
      seen_dial_ = link.dialers.dial;
    }
    const bool same_peer = latest_ && latest_->peer_incarnation == link.peer_incarnation;
    // What the peer has written to a link that we dialed long ago may be older than what we know.
    const bool may_be_stale = link.dialed && link.serial <= adopted_at_;
    if ((may_be_stale || (in_use_ && same_peer)) &&
        !(same_peer && supersedes(link.dialers, latest_->dialers)) &&
        (link.dialed || ++rejections_ <= max_rejections))
      return false;
    rejections_ = 0;
    latest_ = link;
    in_use_ = true;
    adopted_at_ = serial;
    return true;
  }

  void link_lost() { in_use_ = false; }
  /// The link that `offer` took is in use, whatever was lost since.
  void link_kept() { in_use_ = true; }

  /// Fills in the dialer's fields of our hello.
  hello for_dial(hello greeting, std::uint64_t serial) const {
    greeting.dial = serial;
    greeting.seen_incarnation = seen_incarnation_;
    greeting.seen_dial = seen_dial_;
    return greeting;
  }

private:
  /// A peer that keeps dialing has lost our link, or does not know yet that two addresses are ours.
  static constexpr int max_rejections = 2;

  int rejections_ = 0;
  std::optional<candidate> latest_;
  bool in_use_ = false;
  std::uint64_t adopted_at_;
  std::uint64_t seen_incarnation_ = 0;
  std::uint64_t seen_dial_ = 0;
};

} // namespace rdsd
