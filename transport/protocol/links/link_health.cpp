#include "transport/protocol/links/link_health.hpp"

#include <algorithm>
#include <utility>

namespace rdsd {

void link_health::set_times(duration tick, duration peer_timeout) {
  if (tick == tick_ && peer_timeout / tick == peer_ticks_)
    return;
  tick_ = tick;
  peer_ticks_ = peer_timeout / tick;
  for (auto& [id, each] : links_)
    each.missed = each.strikes = 0;
}

bool link_health::ask(link_id link) {
  const auto found = links_.find(link);
  if (found == links_.end() || found->second.asked)
    return false;
  peer_spoke_ = peer_spoke_ && is_waiting();
  return found->second.asked = true;
}

void link_health::heard(link_id link, std::optional<duration> round_trip) {
  const auto found = links_.find(link);
  if (found == links_.end())
    return;
  auto shortest = found->second.round_trip;
  if (round_trip)
    shortest = std::min(*round_trip, shortest.value_or(*round_trip));
  found->second = {.round_trip = shortest, .is_marked = found->second.is_marked};
  peer_spoke_ = peer_spoke_ || !found->second.is_marked;
}

link_health::verdict link_health::tick() {
  const bool peer_spoke = std::exchange(peer_spoke_, false);
  verdict found;
  bool undecided = false;
  for (auto& [id, each] : links_) {
    if (!each.asked)
      continue;
    ++each.missed;
    each.strikes += peer_spoke && !each.is_marked ? 1 : 0;
    // Until a link's first echo, nothing says how distant the peer is on it.
    const bool is_out_of_time = each.missed >= peer_ticks_;
    if (each.round_trip ? each.strikes >= ticks_to_answer + 2 * *each.round_trip / tick_
                        : is_out_of_time && each.strikes >= ticks_to_answer)
      found.silent.push_back(id);
    else if (is_out_of_time)
      found.expired.push_back(id);
    else
      undecided = undecided || !each.is_marked;
  }
  for (auto& [id, each] : links_)
    if (undecided && !each.is_marked && !std::exchange(each.asked, true))
      found.witnesses.push_back(id);
  return found;
}

bool link_health::is_waiting() const {
  return std::ranges::any_of(links_, [](const auto& each) { return each.second.asked; });
}

bool link_health::is_suspect(link_id link) const {
  const auto found = links_.find(link);
  return found != links_.end() && found->second.missed > 0;
}

} // namespace rdsd
