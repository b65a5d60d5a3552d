#include "actors/group/group_lanes.hpp"

#include <algorithm>

namespace rdsd {

void group_lanes::on(const tag_freed& message) {
  if (const auto found = links_.find(message.link); found != links_.end())
    found->second.tags.give_back(message.tag);
}

void group_lanes::on(const link_demand& message) {
  if (const auto found = members_.find(message.key); found != members_.end())
    found->second.wants_link = message.wanted;
}

link_id group_lanes::on(enroll& message) {
  const auto link = dismiss(message.key);
  members_[message.key] = {std::move(message.connection), message.enrolment};
  return link;
}

link_id group_lanes::on(const withdraw& message) {
  const auto found = members_.find(message.key);
  return found != members_.end() && found->second.connection == message.connection
             ? dismiss(message.key)
             : link_id{};
}

void group_lanes::meet(const hello& peer) {
  uses_tickets_ = (peer.features & feature_link_groups) != 0;
  peer_has_partitions_ = (peer.features & feature_partitions) != 0;
  if (std::exchange(peer_incarnation_, peer.incarnation) != peer.incarnation)
    for (auto& [key, each] : members_)
      each.agreement = {};
}

void group_lanes::remove_link(link_id id) {
  links_.erase(id);
  for (auto& [key, each] : members_) {
    if (each.link == id) {
      end_lane(each);
      each.is_displaced = !links_.empty();
    }
  }
}

void group_lanes::take(link_id link, const lane_opening& opening) {
  if (const auto found = links_.find(link); found != links_.end())
    found->second.openings[opening.tag] = {opening};
}

group_lanes::findings group_lanes::arrange(std::vector<spreading::candidate> links,
                                           const path_plan& plan) {
  for (const auto& each : links) {
    auto& openings = links_.at(each.link).openings;
    for (auto held = openings.begin(); held != openings.end();)
      held = settle(each.link, held->second) ? openings.erase(held) : std::next(held);
  }
  for (auto& each : links)
    each.connections = connections_on(each.link);
  const bool may_move = leads() && links.size() > 1;
  spreading choice{std::move(links)};
  for (auto& [key, each] : members_)
    if (each.link == link_id{} && is_allowed(key))
      if (const auto link = choice.place({key.local, key.remote}, plan.mark_of(key.traffic_class));
          link != link_id{})
        begin_lane(each, link, false);
  // One move can make room for another, and each is for the better, so this ends.
  for (bool moved = may_move; std::exchange(moved, false) && findings_.broken.empty();)
    for (auto& [key, each] : members_)
      if (const auto link =
              choice.improve({key.local, key.remote}, each.link, plan.mark_of(key.traffic_class));
          link != each.link)
        moved = begin_lane(each, link, false);
  return std::exchange(findings_, {});
}

std::set<link_id> group_lanes::bar_forbidden() {
  std::set<link_id> crossed;
  for (auto& [key, each] : members_) {
    if (each.link == link_id{} || is_allowed(key))
      continue;
    crossed.insert(each.link);
    end_lane(each);
    rt::tell(each.connection, link_lost{each.enrolment, true});
  }
  return crossed;
}

void group_lanes::tell_of_loss(bool unreachable) {
  for (auto& [key, each] : members_) {
    each.is_displaced = false;
    rt::tell(each.connection, link_lost{each.enrolment, unreachable});
  }
}

link_id group_lanes::link_of(link_id lane) const {
  const auto found = lanes_.find(lane);
  return found == lanes_.end() ? link_id{} : found->second.link;
}

std::size_t group_lanes::connections_on(link_id link) const {
  return static_cast<std::size_t>(
      std::ranges::count(members_, link, [](const auto& each) { return each.second.link; }));
}

std::vector<address_pair> group_lanes::needy() const {
  std::vector<address_pair> pairs;
  for (const auto& [key, each] : members_)
    if (each.wants_link)
      pairs.push_back({key.local, key.remote});
  return pairs;
}

std::set<ip_address> group_lanes::remote_addresses() const {
  std::set<ip_address> addresses;
  for (const auto& [key, each] : members_)
    addresses.insert(key.remote);
  return addresses;
}

std::set<link_path> group_lanes::marked_paths(const path_plan& plan) const {
  std::set<link_path> paths;
  for (const auto& [key, each] : members_)
    if (const auto dscp = plan.mark_of(key.traffic_class); dscp != 0 && each.link != link_id{})
      paths.insert(links_.at(each.link).path.marked(dscp));
  return paths;
}

bool group_lanes::settle(link_id link, held_opening& held) {
  const auto& opening = held.opening;
  const auto& handle = links_.at(link).handle;
  const auto found = members_.find(opening.key);
  if (found == members_.end() && !opening.ticket.answers) {
    if (!std::exchange(held.is_asked_for, true))
      rt::tell(node_.node, connection_wanted{opening.key, handle, peer_incarnation_});
    return false;
  }
  link_attach order{opening};
  if (found != members_.end() && is_allowed(opening.key) && accept(link, opening, found->second)) {
    order.connection = found->second.connection;
    order.lane = found->second.lane;
    found->second.is_attached = true;
  }
  rt::tell(handle, std::move(order));
  return true;
}

bool group_lanes::accept(link_id link, const lane_opening& opening, member& each) {
  using verdict = lane_agreement::verdict;
  if (!uses_tickets_ && each.link == link_id{})
    return begin_lane(each, link, true);
  switch (uses_tickets_ ? each.agreement.judge(opening.ticket, leads()) : verdict::agreed) {
  case verdict::follow:
    return begin_lane(each, link, true);
  case verdict::agreed:
    if (each.link == link && !each.is_attached)
      return true;
    node_.counters.add(counter::malformed_frames);
    findings_.broken.push_back({link, {EPROTO, "sync frame for a connection that is elsewhere"}});
    return false;
  case verdict::overruled:
    if (each.link != link)
      findings_.doubted.push_back(each.link);
    return false;
  case verdict::astray:
    end_lane(each);
    return false;
  default:
    return false;
  }
}

bool group_lanes::begin_lane(member& each, link_id link, bool answers) {
  auto& target = links_.at(link);
  const auto tag = target.tags.take();
  if (!tag) {
    findings_.broken.push_back({link, {ENOBUFS, "it has run out of connection tags"}});
    return false;
  }
  if (std::exchange(each.is_displaced, false))
    node_.counters.add(counter::failovers);
  else if (each.is_attached && each.link != link)
    node_.counters.add(counter::connections_moved);
  end_lane(each);
  each.lane = node_.next_link_id();
  each.link = link;
  each.tag = *tag;
  lanes_[each.lane] = {link, target.handle};
  if (uses_tickets_) {
    const auto serial = node_.serial_of(each.lane);
    const auto ticket = answers ? each.agreement.answer(serial) : each.agreement.propose(serial);
    rt::tell(target.handle, transmit{link, packet::of_control(encode(open_frame{*tag, ticket}))});
  }
  rt::tell(each.connection, link_ready{each.enrolment, each.lane, *tag, target.path,
                                       peer_has_partitions_, target.handle});
  return true;
}

void group_lanes::end_lane(member& each) {
  if (const auto left = links_.find(each.link); left != links_.end()) {
    // As data, so that it follows all that the lane has queued.
    auto farewell = packet::of_control(encode(leave_frame{each.tag}));
    farewell.control = false;
    farewell.receipt = rt::sealed(self_.handle(), tag_freed{each.link, each.tag});
    rt::tell(left->second.handle, transmit{each.link, std::move(farewell)});
    // The link may be stuck, and outcomes wait for every packet that reads from a channel.
    rt::tell(left->second.handle, return_borrowed{});
  }
  lanes_.erase(each.lane);
  each.agreement.lane_lost();
  each.lane = each.link = {};
  each.is_attached = false;
}

link_id group_lanes::dismiss(const connection_key& key) {
  const auto gone = members_.extract(key);
  if (!gone)
    return {};
  lanes_.erase(gone.mapped().lane);
  return gone.mapped().link;
}

} // namespace rdsd
