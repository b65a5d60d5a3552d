#include "actors/events/board.hpp"

#include <fmt/core.h>

namespace rdsd {
namespace {

struct subscriber_limits {
  /// For one user or host, and for all of that origin.
  std::size_t each;
  std::size_t all;
};

subscriber_limits limits_for(subscriber::origin from) {
  constexpr std::array<subscriber_limits, 4> by_origin{{{64, 128}, {16, 1024}, {16, 64}, {4, 16}}};
  return by_origin.at(static_cast<std::size_t>(from));
}

event_viewer viewer_for(const subscriber& who) {
  using enum subscriber::origin;
  return {who.from == local_operator || who.from == with_key, who.user};
}

} // namespace

std::size_t event_board::post(node_event event) {
  const auto [added, displaced] = queues_.add(std::move(event));
  std::size_t losses = 0;
  for (auto& [who, each] : seats_) {
    each.is_due = each.is_due || each.place.is_due(*added);
    losses += displaced && each.place.note_displaced(*displaced) ? 1U : 0U;
  }
  errors_.note(*added);
  congestion_.note(*added);
  return losses;
}

result<> event_board::admit(const subscriber& who) const {
  subscriber_limits taken{};
  for (const auto& [other, each] : seats_) {
    taken.all += other.from == who.from ? 1U : 0U;
    taken.each += other.from == who.from && other.host == who.host && other.user == who.user;
  }
  const auto most = limits_for(who.from);
  if (taken.each >= most.each)
    return failure{EDQUOT,
                   fmt::format("cannot subscribe to events: {} is at its limit of {} subscriptions",
                               who.user ? fmt::format("user {}", *who.user) : to_string(who.host),
                               most.each)};
  if (taken.all >= most.all)
    return failure{EDQUOT, fmt::format("cannot subscribe to events: the node is at its limit of {} "
                                       "such subscribers",
                                       most.all)};
  return {};
}

result<std::optional<event_batch>> event_board::poll(const subscriber& who, const event_poll& asked,
                                                     time_point now) {
  auto found = seats_.find(who);
  if (found == seats_.end()) {
    if (const auto admitted = asked.is_last ? result<>{} : admit(who); !admitted)
      return admitted.error();
    found =
        seats_.emplace(who, seat{{queues_, viewer_for(who), asked, ++subscriptions_made_}}).first;
  }
  auto& taken = found->second;
  taken.last_poll = now;
  taken.place.acknowledge(asked.position);
  const auto told = taken.drops_told;
  auto batch = answer(who);
  if (asked.is_last)
    seats_.erase(found);
  else if (batch.events.empty() && batch.dropped == told &&
           batch.position.stream == asked.position.stream &&
           batch.position.subscription == asked.position.subscription) {
    taken.waits = true;
    return std::optional<event_batch>{};
  }
  return std::optional{std::move(batch)};
}

std::vector<subscriber> event_board::due() const {
  std::vector<subscriber> found;
  for (const auto& [who, each] : seats_)
    if (each.waits && each.is_due)
      found.push_back(who);
  return found;
}

event_batch event_board::answer(const subscriber& who) {
  auto& taken = seats_.at(who);
  auto batch = taken.place.batch();
  taken.drops_told = batch.dropped;
  taken.waits = taken.is_due = false;
  return batch;
}

std::optional<event_board::time_point> event_board::expire(time_point now) {
  std::erase_if(seats_, [now](const auto& each) {
    return each.first.is_remote() && each.second.last_poll + lease <= now;
  });
  std::optional<time_point> next;
  for (const auto& [who, each] : seats_)
    if (who.is_remote())
      next = std::min(each.last_poll + lease, next.value_or(time_point::max()));
  return next;
}

events_status event_board::describe(const event_viewer& viewer,
                                    std::chrono::microseconds now) const {
  events_status status{queues_.latest_id()};
  for (std::size_t i = 0; i < priority_count; ++i) {
    status.queued.at(i) = queues_.of(i).events.size();
    status.displaced.at(i) = queues_.of(i).displaced;
  }
  for (const auto& [who, each] : seats_)
    ++(who.is_remote() ? status.remote_subscribers : status.local_subscribers);
  status.errors = errors_.list(viewer);
  status.congestion = congestion_.list(viewer, now);
  return status;
}

} // namespace rdsd
