// The event queue of a send_queue. Outcomes have no storage of their own: they are read off the
// flows' records and counters, so none can be missed.
#include "api/channel/client/send_queue.hpp"
#include "api/channel/token_gate.hpp"

namespace rdsd::channel {

void send_queue::enable_events() {
  const auto guard = lock();
  if (state_.events_enabled != 0)
    return;
  for (std::uint32_t slot = 0; slot < side_.slots_used; ++slot) {
    auto& flow = side_.slots[slot];
    chunks_.reap(flow);
    flow.room_told = flow.room_granted;
  }
  state_.events_enabled = 1;
}

std::optional<event> send_queue::next_event() {
  const auto guard = lock();
  for (;;) {
    if (const auto notice = next_notice()) {
      if (!side_.with_events.any() && !side_.notices.has_news())
        lower_event_token();
      return notice;
    }
    // Destinations take turns, so that a busy one cannot hide another's failure.
    auto slot = side_.with_events.take_from(side_.next_event_slot);
    if (!slot)
      slot = side_.with_events.take_from(0);
    if (!slot) {
      if (lower_event_token())
        return std::nullopt;
      continue;
    }
    side_.next_event_slot = *slot + 1;
    auto& flow = side_.slots[*slot];
    const auto found = event_of(flow);
    if (has_event(flow))
      side_.with_events.add(*slot);
    if (!found)
      continue;
    if (!side_.with_events.any())
      lower_event_token();
    return found;
  }
}

std::optional<event> send_queue::next_notice() {
  auto& ring = side_.notices;
  if (const auto head = ring.head.load(); head != ring.tail) {
    const auto& entry = ring.entries[head % ring.entries.size()];
    const event found{std::nullopt, entry.about.load(), 0, entry.count, entry.kind};
    ring.head = head + 1;
    return found;
  }
  if (const auto missed = ring.missed.load(); missed != ring.missed_told)
    return event{.count = missed - std::exchange(ring.missed_told, missed),
                 .news = notice_kind::missed};
  return std::nullopt;
}

std::optional<event> send_queue::event_of(flow_slot& flow) {
  const auto destination = flow.destination.load();
  if (const auto granted = flow.room_granted.load(); granted != flow.room_told) {
    flow.room_told = granted;
    return event{std::nullopt, destination};
  }
  const auto resolved = flow.resolved.load(); // Before the harvest, which may go further.
  const auto looked = chunks_.reap(flow);
  if (looked.untold != 0) {
    chunk_store::commit(flow, {looked.place, 0, 0});
    return event{outcome::acknowledged, destination, looked.cookie, looked.untold};
  }
  if (looked.place.index == resolved.index)
    return std::nullopt;
  const auto failed = chunks_.record_at(looked.place);
  chunk_store::commit(flow, {failed.after, 0, 0});
  return event{failed.ending, destination, failed.cookie, 1};
}

bool send_queue::has_event(flow_slot& flow) {
  const auto looked = chunks_.reap(flow);
  return looked.untold != 0 || looked.place.index != flow.resolved.load().index ||
         flow.room_granted != flow.room_told;
}

bool send_queue::lower_event_token() {
  return lower_token(side_.event_token, line_, token_kind::events,
                     [this] { return !side_.with_events.any() && !side_.notices.has_news(); });
}

} // namespace rdsd::channel
