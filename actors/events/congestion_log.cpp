#include "actors/events/congestion_log.hpp"

#include <algorithm>
#include <map>

namespace rdsd {

void congestion_log::note(const node_event& event) {
  const auto topic = traits_of(event.kind).topic;
  const bool is_beginning = event.kind == node_event_kind::port_congested;
  // Nothing would tell of the end of one that has no name.
  if ((topic != node_event_kind::port_congested && topic != node_event_kind::credit_stall) ||
      (is_beginning && event.local == endpoint{}))
    return;
  auto& entry = entry_for(event, topic);
  entry.pid = event.pid;
  if (is_beginning) {
    entry.ongoing_since = event.time;
    return;
  }
  entry.ongoing_since.reset();
  entry.ended = event.time;
  entry.spells += event.count;
  entry.total += event.duration;
  entry.longest = std::max(entry.longest, event.longest);
}

congestion_entry& congestion_log::entry_for(const node_event& event, node_event_kind topic) {
  const auto last = std::find_if(entries_.rbegin(), entries_.rend(), [&](const auto& each) {
    return each.topic == topic && each.local == event.local && each.remote == event.remote &&
           each.user == event.user;
  });
  if (last != entries_.rend() &&
      (last->ongoing_since || event.first_time - last->ended <= longest_pause))
    return *last;
  if (entries_.size() == capacity)
    make_room();
  return entries_.emplace_back(
      congestion_entry{topic, event.local, event.remote, event.user, event.pid, event.first_time});
}

void congestion_log::make_room() {
  std::map<std::optional<std::uint32_t>, std::size_t> shares;
  for (const auto& each : entries_)
    ++shares[each.user];
  // Of equals it finds the first.
  entries_.erase(std::ranges::max_element(entries_, {}, [&](const congestion_entry& each) {
    return std::pair{shares.at(each.user), !each.ongoing_since};
  }));
}

void congestion_log::clear() {
  std::erase_if(entries_, [](const congestion_entry& each) { return !each.ongoing_since; });
  for (auto& each : entries_) {
    each.began = *each.ongoing_since;
    each.ended = each.total = each.longest = {};
    each.spells = 0;
  }
}

std::vector<congestion_entry> congestion_log::list(const event_viewer& viewer,
                                                   std::chrono::microseconds now) const {
  std::vector<congestion_entry> visible;
  for (auto each : entries_) {
    if (!viewer.may_see(each.topic, each.user))
      continue;
    if (each.ongoing_since) {
      const auto so_far = std::max(now - *each.ongoing_since, std::chrono::microseconds{});
      ++each.spells;
      each.total += so_far;
      each.longest = std::max(each.longest, so_far);
    }
    visible.push_back(each);
  }
  return visible;
}

} // namespace rdsd
