#include "actors/events/funnel.hpp"

#include <algorithm>

namespace rdsd {
namespace {

struct topic_allowance {
  /// In one window: how many events of a subject pass, and how many subjects have their names.
  unsigned burst;
  std::size_t subjects;
};

topic_allowance allowance_of(node_event_kind topic) {
  switch (topic) {
  // A failed switch takes many peers at once, and the operator wants to hear of each.
  case node_event_kind::peer_up:
  case node_event_kind::peer_unreachable:
  case node_event_kind::rail_up:
  case node_event_kind::link_up:
  case node_event_kind::redundancy_changed:
    return {6, 1024};
  case node_event_kind::configuration_changed:
    return {64, 32};
  case node_event_kind::port_congested:
    return {2, 32};
  default:
    return {1, 32};
  }
}

void merge_event(node_event& into, node_event& later, bool is_named) {
  into.count += later.count;
  into.time = later.time;
  into.duration += later.duration;
  into.longest = std::max(into.longest, later.longest);
  // An error is best explained by its first cause, and a state by its last change.
  if (is_named && !traits_of(into.kind).is_error) {
    into.text = std::move(later.text);
    into.pid = later.pid;
  }
}

void take_name_off(node_event& event, std::optional<std::uint32_t> user) {
  event.local = event.remote = {};
  event.user = user;
  event.partition.reset();
  event.transport = event_transport::none;
  event.pid = 0;
  event.text = "at too many places to name each";
}

} // namespace

bool event_funnel::add(node_event event, moment now, bool must_name) {
  advance(now);
  event.time = now;
  event.first_time = now - event.duration;
  event.longest = event.duration;
  auto& [about, state] = *entry_for(event, must_name);
  if (const auto same = std::ranges::find(state.held, event.kind, &node_event::kind);
      same != state.held.end()) {
    merge_event(*same, event, about.is_named);
    std::rotate(same, std::next(same), state.held.end());
    return about.is_named;
  }
  if (!about.is_named)
    take_name_off(event, about.group.second);
  if (about.is_named && state.passed < allowance_of(about.group.first).burst) {
    ++state.passed;
    ready_.push_back(std::move(event));
  } else {
    state.held.push_back(std::move(event));
    holds_any_ = true;
  }
  return about.is_named;
}

std::map<event_funnel::subject, event_funnel::entry>::iterator
event_funnel::entry_for(const node_event& event, bool must_name) {
  const share group{traits_of(event.kind).topic, event.user};
  const subject named{group, event.local, event.remote, event.partition, event.transport, true};
  if (const auto found = entries_.find(named); found != entries_.end())
    return found;
  const bool has_room = entries_.size() < max_subjects;
  if (must_name || (has_room && subjects_of_[group] < allowance_of(group.first).subjects)) {
    ++subjects_of_[group];
    return entries_.try_emplace(named).first;
  }
  if (const auto found = entries_.find({group}); found != entries_.end())
    return found;
  return entries_.try_emplace({has_room ? group : share{group.first, std::nullopt}}).first;
}

void event_funnel::advance(moment now) {
  if (now < window_end_)
    return;
  const auto passed = std::ssize(ready_);
  std::erase_if(entries_, [](const auto& each) { return each.second.held.empty(); });
  subjects_of_.clear();
  for (auto& [about, state] : entries_) {
    std::ranges::move(state.held, std::back_inserter(ready_));
    state.held.clear();
    // The flood is likely to go on.
    state.passed = allowance_of(about.group.first).burst;
    subjects_of_[about.group] += about.is_named ? 1U : 0U;
  }
  std::ranges::stable_sort(ready_.begin() + passed, ready_.end(), {}, &node_event::time);
  holds_any_ = false;
  window_end_ = now + window;
}

} // namespace rdsd
