#include "actors/link/link_routes.hpp"

namespace rdsd {

result<> link_routes::expect(const open_frame& open) {
  if (!routes_.try_emplace(open.tag, route{open.ticket}).second)
    return failure{EPROTO, "open frame for a connection tag that is in use"};
  return {};
}

result<> link_routes::sort(std::vector<tagged_frame>& arrived, std::uint32_t scope,
                           bool needs_ticket, std::vector<lane_opening>& openings) {
  for (auto& [tag, content] : arrived) {
    auto* sync = std::get_if<sync_frame>(&content);
    const auto found =
        sync != nullptr && !needs_ticket ? routes_.try_emplace(tag).first : routes_.find(tag);
    if (found == routes_.end())
      return failure{EPROTO, "frame for a connection that is not open"};
    auto& target = found->second;
    if (sync != nullptr) {
      if (std::exchange(target.state, route::phase::held) != route::phase::expected)
        return failure{EPROTO, "second sync frame for one connection tag"};
      sync->key.local = sync->key.local.with_scope(scope);
      sync->key.remote = sync->key.remote.with_scope(scope);
      openings.push_back({tag, sync->key, target.ticket});
    } else if (target.state != route::phase::attached) {
      // Only a sync that answers ours may be followed by more before we have seen to it.
      if (target.state == route::phase::expected || (needs_ticket && !target.ticket.answers) ||
          target.frames.size() >= max_held_frames)
        return failure{EPROTO, "frame for a connection that is not open"};
    }
    if (target.frames.empty())
      touched_.push_back(&target);
    target.frames.push_back(std::move(content));
  }
  return {};
}

void link_routes::hand_over() {
  for (auto* each : touched_)
    hand_over(*each);
  touched_.clear();
}

void link_routes::attach(link_attach& order) {
  const auto found = routes_.find(order.opening.tag);
  if (found == routes_.end() || found->second.ticket != order.opening.ticket)
    return;
  auto& target = found->second;
  target.state = route::phase::attached;
  target.connection = std::move(order.connection);
  target.lane = order.lane;
  hand_over(target);
}

void link_routes::close(connection_tag tag) {
  hand_over();
  routes_.erase(tag);
}

void link_routes::hand_over(route& target) {
  if (target.state == route::phase::attached && !target.frames.empty())
    rt::tell(target.connection, frames_received{target.lane, std::exchange(target.frames, {})});
}

} // namespace rdsd
