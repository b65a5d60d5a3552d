#pragma once

#include "actors/events/raise.hpp"

namespace rdsd {

/// Raises the events about one link group's peer, all under the address of the first, whichever
/// rails come and go. A link that is reset and comes straight back is none of them.
class peer_herald {
public:
  using time_point = std::chrono::steady_clock::time_point;

  /// Returns when to call it again. A peer that nobody needs is not dialed, so all that can be said
  /// of one that has had no link for `grace` is just that.
  std::optional<time_point> review(node_context& node, const ip_address& peer, bool has_link,
                                   std::chrono::milliseconds grace, time_point now) {
    if (has_link) {
      if (state_ == state::unknown || state_ == state::down)
        announce(node, node_event_kind::peer_up, peer);
      state_ = state::up;
    } else if (state_ == state::up) {
      state_ = state::linkless;
      idle_at_ = now + grace;
    } else if (state_ == state::linkless && now >= idle_at_) {
      announce(node, node_event_kind::peer_idle, peer);
      state_ = state::idle;
    }
    return state_ == state::linkless ? std::optional{idle_at_} : std::nullopt;
  }

  /// Every dial has failed. Any user can bring that about for an address at which nobody ever was,
  /// so those have a kind of their own.
  void give_up(node_context& node, const ip_address& peer, const std::string& why) {
    if (state_ != state::down)
      announce(node,
               state_ == state::unknown ? node_event_kind::peer_unreachable
                                        : node_event_kind::peer_down,
               peer, why);
    state_ = state::down;
  }

private:
  enum class state : std::uint8_t { unknown, up, linkless, idle, down };

  void announce(node_context& node, node_event_kind kind, const ip_address& peer,
                std::string text = {}) {
    if (state_ == state::unknown)
      name_ = peer;
    raise_peer_event(node, kind, name_, std::move(text));
  }

  time_point idle_at_;
  ip_address name_;
  state state_ = state::unknown;
};

} // namespace rdsd
