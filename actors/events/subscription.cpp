#include "actors/events/subscription.hpp"

#include <algorithm>

namespace rdsd {

subscription::subscription(const event_queues& queues, const event_viewer& viewer,
                           const event_poll& first, std::uint64_t serial)
    : queues_(queues), viewer_(viewer), least_(first.least), position_{queues.stream(), serial} {
  const auto& known = first.position;
  if (known.stream == 0 && !first.wants_history)
    position_.after.fill(queues.latest_id());
  if (known.stream != queues.stream())
    return;
  for (std::size_t i = 0; i <= static_cast<std::size_t>(least_); ++i) {
    position_.after.at(i) = std::min(known.after.at(i), queues.latest_id());
    has_gap_ = has_gap_ || (queues.of(i).highest_displaced > known.after.at(i) &&
                            queues.of(i).last_displaced_by > known.as_of);
  }
}

void subscription::acknowledge(const feed_position& position) {
  if (position.stream == position_.stream && position.after == position_.after)
    under_way_.clear();
}

event_batch subscription::batch() {
  if (under_way_.empty())
    fill_batch();
  position_.as_of = queues_.latest_id();
  event_batch made{position_, dropped_, has_gap_, has_more_};
  made.events.reserve(under_way_.size());
  for (const auto& each : under_way_)
    made.events.push_back(*each);
  return made;
}

void subscription::fill_batch() {
  const auto id_of = [](const shared_event& each) { return each->id; };
  under_way_.reserve(max_batch_events);
  has_more_ = false;
  for (std::size_t i = 0; i <= static_cast<std::size_t>(least_) && !has_more_; ++i) {
    const auto& events = queues_.of(i).events;
    auto& after = position_.after.at(i);
    for (auto each = std::ranges::upper_bound(events, after, {}, id_of);
         each != events.end() && !has_more_; ++each) {
      if (!wants(**each))
        continue;
      has_more_ = under_way_.size() == max_batch_events;
      if (!has_more_)
        after = under_way_.emplace_back(*each)->id;
    }
    if (!has_more_)
      after = queues_.latest_id();
  }
  std::ranges::sort(under_way_, {}, id_of);
}

bool subscription::is_due(const node_event& event) const {
  return wants(event) && event.id > position_.after.at(static_cast<std::size_t>(event.priority));
}

bool subscription::note_displaced(const node_event& event) {
  const bool is_loss = is_due(event);
  dropped_ += is_loss ? 1U : 0U;
  return is_loss;
}

} // namespace rdsd
