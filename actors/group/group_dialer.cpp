#include "actors/group/group_dialer.hpp"

#include <algorithm>

namespace rdsd {
namespace {

using namespace std::chrono_literals;

/// Long enough for the peer to have learnt our rails, so that it puts the link on the right loop.
constexpr auto leader_waits = 20ms;
/// The other end dials only what the leader cannot, so that their dials seldom cross.
constexpr auto follower_waits = 400ms;
/// A peer whose daemon has restarted knows none of our rails, and the one that it dials may be
/// dead. So where there are several, it is looked for this long even with nothing to send.
constexpr auto search_unasked_for = 60s;
/// The rest of a group's links are left to the plain ones, on which failover depends.
constexpr std::ptrdiff_t max_marked_links = max_links_per_peer / 2;

} // namespace

void group_dialer::find_first_link(const std::vector<address_pair>& needy) {
  notice_cleared_obstacles();
  if (had_link_)
    schedule_.end_slow_waits();
  if (std::exchange(had_link_, false) && plan_.has_several_pairs())
    search_until_ = self_.now() + search_unasked_for;
  if (needy.empty() && self_.now() >= search_until_)
    return dial_due({}, false);
  // What the peer last said of its rails may be out of date, and only a link can tell.
  std::vector<dial_schedule::wish> wishes;
  for (const auto& path : plan_.planned())
    if (plan_.own_obstacle(path).empty())
      wishes.push_back({path});
  auto others = needy;
  if (is_searching_)
    others.insert(others.end(), plan_.spare().begin(), plan_.spare().end());
  std::erase_if(others, [&](const address_pair& ends) {
    return std::ranges::count(wishes, ends, [](const auto& each) { return each.path.ends; }) != 0;
  });
  // They take turns, since any of them may be the one that works.
  if (!others.empty())
    for (const auto& path : plan_.paths_between(others[schedule_.turn() % others.size()]))
      if (plan_.own_mode(path) != link_mode::disabled)
        wishes.push_back({path, true});
  dial_due(wishes, false);
}

void group_dialer::complete_group(bool leads, const std::set<link_path>& marked) {
  notice_cleared_obstacles();
  is_searching_ = false;
  had_link_ = true;
  std::vector<dial_schedule::wish> wishes;
  if (links_.peer_has_groups())
    for (const auto& path : plan_.planned())
      if (!links_.is_up(path) && !obstructed_.contains(path))
        wishes.push_back(
            {path, false, leads ? leader_waits : follower_waits, !links_.has_been_up(path)});
  auto marked_links = std::ranges::count_if(
      links_.entries(), [](const auto& each) { return each.first.dscp != 0 && each.second.is_up; });
  // Whoever dialed the plain link is known to get through, and no two dials cross.
  for (const auto& path : marked)
    if (!links_.is_up(path) && links_.has_dialed(path.plain()) && marked_links++ < max_marked_links)
      wishes.push_back({.path = path, .unproven = !links_.has_been_up(path)});
  dial_due(wishes, true);
}

bool group_dialer::on(const dial_ended& message) {
  using ending = dial_schedule::ending;
  const auto path = schedule_.path_of(message.link);
  if (!path)
    return false;
  const int code = message.cause.code;
  auto how = ending::failed;
  if (code == 0 || code == EALREADY)
    how = ending::answered;
  else if (code == ECONNRESET)
    how = ending::hung_up;
  // If TCP gets through, it is not the network that is in RDMA's way.
  if (how != ending::answered && code != ETIMEDOUT && path->transport == transport_kind::rdma &&
      links_.is_up({path->ends, transport_kind::tcp}))
    how = ending::refused;
  if (code == ESTALE)
    how = ending::refused;
  if (!schedule_.ended(message.link, how, self_.now(), node_.draw()))
    return false;
  is_searching_ = true;
  links_.dial_failed(*path, message.cause.text);
  node_.counters.add(counter::dials_failed);
  return true;
}

void group_dialer::dial_due(const std::vector<dial_schedule::wish>& wishes, bool is_standby) {
  for (const auto& each : schedule_.take_due(wishes, self_.now())) {
    const auto& [ends, transport, dscp] = each.path;
    const auto id = node_.next_link_id();
    schedule_.began(each, id, self_.now());
    dial_plan plan{id, {}, {self_.handle(), {id, {EIO, "the link's actor failed"}}}};
    const auto greeting = links_.begin_dial(each.path, id, node_.greeting(ends.local, ends.remote),
                                            node_.serial_of(id));
    if (!greeting) {
      plan.ended->cause = {ENOSPC, "the peer is at its limit of links"};
      continue;
    }
    plan.greeting = *greeting;
    plan.greeting.dscp = dscp;
    if (is_standby) {
      // The kernel repeats itself ever more slowly, and a rail that heals should be found soon.
      plan.timeout = node_.settings.connect_timeout / 2;
      plan.peer_incarnation = links_.peer().incarnation;
    }
    node_.driver_of(transport)->dial(std::move(plan));
  }
}

void group_dialer::notice_cleared_obstacles() {
  std::set<link_path> obstructed;
  for (const auto& path : plan_.planned())
    if (!plan_.obstacle(path).empty())
      obstructed.insert(path);
    else if (obstructed_.contains(path))
      schedule_.start_afresh(path);
  obstructed_ = std::move(obstructed);
}

} // namespace rdsd
