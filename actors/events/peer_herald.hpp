#pragma once

#include "actors/events/raise.hpp"

namespace rdsd {

/// Raises `peer_up` and `peer_down` for one link group. A link that is reset and comes straight
/// back is neither.
class peer_herald {
public:
  using time_point = std::chrono::steady_clock::time_point;

  /// Returns when to call it again. A peer that nobody needs is not dialed, so it counts as down
  /// once it has had no link for `grace`.
  std::optional<time_point> review(node_context& node, const ip_address& peer, bool has_link,
                                   std::chrono::milliseconds grace, time_point now) {
    if (has_link) {
      if (state_ == state::unknown || state_ == state::down)
        raise_peer_event(node, node_event_kind::peer_up, peer);
      state_ = state::up;
    } else if (state_ == state::up) {
      state_ = state::linkless;
      down_at_ = now + grace;
    } else if (state_ == state::linkless && now >= down_at_) {
      give_up(node, peer, "its last link has not come back");
    }
    return state_ == state::linkless ? std::optional{down_at_} : std::nullopt;
  }

  /// Every dial has failed.
  void give_up(node_context& node, const ip_address& peer, const std::string& why) {
    if (state_ != state::down)
      raise_peer_event(node, node_event_kind::peer_down, peer, why);
    state_ = state::down;
  }

private:
  enum class state : std::uint8_t { unknown, up, linkless, down };

  time_point down_at_;
  state state_ = state::unknown;
};

} // namespace rdsd
