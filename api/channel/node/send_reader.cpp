#include "api/channel/node/send_reader.hpp"

#include "api/channel/compatible_rules.hpp"
#include "api/channel/futex.hpp"
#include "api/channel/node/idle_pages.hpp"
#include "api/channel/notices.hpp"
#include "api/channel/robust_lock.hpp"

namespace rdsd::channel {
namespace {

constexpr std::uint32_t largest_chunk_bytes = max_datagram_bytes + 2 * page_bytes;

failure corrupt(std::string what) {
  return {EPROTO, std::move(what)};
}

/// The node's totals in a flow slot or a send side, in the order of a `resolution`.
template <class Holder>
std::array<shared<std::uint64_t>*, 4> totals_of(Holder& holder) {
  return {&holder.resolved_charge, &holder.acknowledged, &holder.refused, &holder.in_doubt};
}

} // namespace

void send_reader::take_over() {
  if (const resolution unfinished = side_.intent;
      side_.has_intent != 0 && unfinished.slot < max_flows &&
      side_.slots[unfinished.slot].resolved.load() != unfinished.resolved)
    carry_out(unfinished);
  side_.has_intent = side_.held_back = 0;
  if ((side_.wipe & wipe_under_way) != 0)
    keep_only(area_, {{0, free_area_bytes}});
  side_.wipe &= wipe_unheeded;
  flows_.resize(std::min(side_.slots_used.load(), max_flows));
  for (std::uint32_t slot = 0; slot < flows_.size(); ++slot) {
    auto& theirs = side_.slots[slot];
    flows_[slot].view.start = flows_[slot].view.end = theirs.resolved;
    flows_[slot].room_wanted = theirs.room_granted;
    const auto met = theirs.congestion_met.load();
    flows_[slot].congestion_told = is_before(theirs.room_granted, met) ? met - 1 : met;
    theirs.congested = theirs.down = 0;
    failures_ = std::max(failures_, theirs.last_failure >> 8);
    side_.to_harvest.add(slot);
    note_event(slot);
  }
  post_absence(state_);
  post(notice_kind::daemon_back);
  state_.daemon_is_away = 0;
  side_.has_sleepers = 1; // Our predecessor may have cleared it without waking them.
  progressed_ = wake_due_ = true;
}

result<> send_reader::collect(bool thorough, std::vector<flow_change>& changes) {
  if (thorough)
    for (std::uint32_t slot = std::min(side_.slots_used.load(), max_flows); slot-- > 0;)
      side_.changed.add(slot);
  for (auto slot = side_.changed.take_from(0); slot; slot = side_.changed.take_from(*slot + 1))
    if (auto looked = look_at(*slot, changes); !looked)
      return looked;
  return {};
}

result<> send_reader::look_at(std::uint32_t slot, std::vector<flow_change>& changes) {
  if (slot >= flows_.size())
    flows_.resize(slot + 1);
  auto& [view, cancels, room_wanted, congested, congestion_told] = flows_[slot];
  const auto& theirs = side_.slots[slot];

  // The tail is read before the cancel, so nothing that was sent after a cancel is seen without it.
  cursor end = theirs.tail.place;
  std::optional<cursor> cancel;
  if (const auto seen = theirs.cancels.load(); std::exchange(cancels, seen) != seen)
    if (const cursor wish = theirs.cancel; wish.offset != 0)
      cancel = wish;
  if (cancel && is_before(end.index, cancel->index))
    end = *cancel;
  const std::uint32_t added = end.index - view.end.index;
  if (outstanding_ + added > max_outstanding)
    return corrupt("a flow's tail is out of range");

  flow_change change{slot};
  if (view.outstanding() == 0) {
    const auto destination = theirs.destination.load();
    change.reassigned = std::exchange(view.destination, destination) != destination;
    if (change.reassigned) {
      set_congested(slot, false);
      set_down(slot, false);
    }
    if (const auto restart = theirs.restart.load();
        added != 0 && restart.index == view.start.index && restart.offset != 0)
      view.start = restart;
  }
  if (cancel && cancel->index - view.end.index <= added && cancel->index != view.start.index)
    view.cancel = cancel;
  view.end = end;
  outstanding_ += added;
  collected_ += added;
  if (const auto seen = theirs.room_wanted.load(); std::exchange(room_wanted, seen) != seen)
    starved_.insert(slot);
  changes.push_back(change);
  return {};
}

result<> send_reader::acknowledge(std::uint32_t slot, std::uint32_t count,
                                  std::uint64_t payload_bytes, cursor end) {
  if (count > flow(slot).outstanding() || end.index != flow(slot).start.index + count)
    return corrupt("two flows have one destination");
  resolve(slot, outcome::acknowledged, payload_bytes, end, false);
  return {};
}

result<> send_reader::conclude(std::uint32_t slot, std::uint32_t count, outcome ending) {
  if (count > flow(slot).outstanding())
    return corrupt("two flows have one destination");
  cursor place = flow(slot).start;
  std::uint64_t payload_bytes = 0;
  bool stops = false;
  for (std::uint32_t i = 0; i < count; ++i) {
    checked_record record;
    if (!record.read(area_, place.offset))
      return corrupt("a datagram's record is invalid");
    record.header.ending = ending;
    area_.set_header(record.offset, record.header);
    stops = stops || (record.header.detail & stops_flow) != 0;
    payload_bytes += record.header.length;
    place = {place.index + 1, record.end()};
  }
  resolve(slot, ending, payload_bytes, place, stops && ending != outcome::acknowledged);
  return {};
}

void send_reader::resolve(std::uint32_t slot, outcome ending, std::uint64_t payload_bytes,
                          cursor end, bool stops) {
  auto& view = flow(slot);
  const std::uint32_t count = end.index - view.start.index;
  if (view.cancel && !is_before(end.index, view.cancel->index))
    view.cancel.reset();
  view.start = end;
  outstanding_ -= count;

  auto& theirs = side_.slots[slot];
  resolution change{slot, stops ? 1U : 0U, end, theirs.last_failure, side_.resolved_count + count};
  std::array<std::uint64_t, 4> added{charge_of(payload_bytes, count)};
  added[ending == outcome::acknowledged ? 1 : 2 + (is_in_doubt(ending) ? 1U : 0U)] = count;
  for (std::size_t i = 0; i < added.size(); ++i) {
    change.flow_totals[i] = totals_of(theirs)[i]->load(relaxed) + added[i];
    change.socket_totals[i] = totals_of(side_)[i]->load(relaxed) + added[i];
  }
  if (ending != outcome::acknowledged)
    change.last_failure = ++failures_ << 8 | static_cast<std::uint8_t>(ending);
  side_.intent = change;
  side_.has_intent.store(1, std::memory_order_release);
  carry_out(change);
  side_.has_intent.store(0, std::memory_order_release);
  side_.to_harvest.add(slot);
  note_event(slot);
  progressed_ = wake_due_ = true;
}

void send_reader::carry_out(const resolution& change) {
  auto& theirs = side_.slots[change.slot];
  if (change.stops_flow != 0)
    theirs.stopped = 1;
  for (std::size_t i = 0; i < change.flow_totals.size(); ++i) {
    totals_of(side_)[i]->store(change.socket_totals[i], std::memory_order_release);
    totals_of(theirs)[i]->store(change.flow_totals[i], std::memory_order_release);
  }
  theirs.last_failure.store(change.last_failure, std::memory_order_release);
  side_.resolved_count.store(change.resolved_count, std::memory_order_release);
  theirs.resolved = change.resolved; // Whoever sees this sees the rest.
}

cursor send_reader::expired(std::uint32_t slot, send_terms::time_point now,
                            send_terms::time_point& next) {
  cursor place = flow(slot).start;
  while (place.index != flow(slot).end.index) {
    checked_record record;
    if (!record.read(area_, place.offset))
      break;
    if (const auto deadline = record.terms(area_).deadline; deadline > now) {
      next = std::min(next, deadline);
      break;
    }
    place = {place.index + 1, record.end()};
  }
  return place;
}

void send_reader::post(notice_kind kind, const endpoint& about, std::uint32_t count) {
  event_due_ = post_notice(state_, kind, about, count) || event_due_;
}

void send_reader::set_congested(std::uint32_t slot, bool congested) {
  if (flows_[slot].congested && !congested)
    progressed_ = wake_due_ = true;
  flows_[slot].congested = congested;
  side_.slots[slot].congested = congested ? 1 : 0;
}

bool send_reader::hold_back(bool wanted) {
  if (std::exchange(holds_back_, wanted) == wanted)
    return false;
  side_.held_back = wanted ? 1 : 0;
  reach_ceiling_ = area_bytes;
  if (wanted) // A call that has just missed the flag takes one more chunk.
    reach_ceiling_ = std::min(plausible_reach() + largest_chunk_bytes, area_bytes);
  else
    progressed_ = wake_due_ = true;
  return !wanted;
}

bool send_reader::wipe() {
  if (outstanding_ != 0 || side_.reach <= free_area_bytes || side_.wipe != 0)
    return false;
  // A call takes the lock and then looks at the flags, so one of the two notices the other.
  std::uint32_t asked = wipe_asked;
  side_.wipe = asked;
  const bool is_at_rest = is_unlocked(side_.lock.mutex) && living_pins(side_.pins).empty() &&
                          side_.sent_count == side_.resolved_count && !side_.with_events.any();
  if (!is_at_rest || !side_.wipe.compare_exchange_strong(asked, wipe_unheeded | wipe_under_way)) {
    side_.wipe = 0;
    return false;
  }
  memory_.end_life_of_send_pages();
  keep_only(area_, {{0, free_area_bytes}});
  side_.wipe &= ~wipe_under_way;
  progressed_ = wake_due_ = true;
  return true;
}

send_reader::signals send_reader::announce(bool limits_changed) {
  bool room =
      std::exchange(progressed_, false) && side_.exhausted != 0 && side_.exhausted.exchange(0) != 0;
  bool news = false;
  const bool compatible = is_compatible(state_);
  const auto is_exhausted = [this] { return side_.exhausted != 0 && outstanding_ != 0; };
  if (!starved_.empty() && !is_exhausted()) {
    const auto socket_backlog = side_.backlog();
    std::erase_if(starved_, [&](std::uint32_t slot) {
      auto& theirs = side_.slots[slot];
      if (flows_[slot].congested)
        return false;
      news = tell_of_clearing(slot) || news;
      if (compatible ? !has_compatible_room(state_)
                     : !has_room(theirs.backlog(), socket_backlog, state_.send_buffer_bytes()))
        return false;
      theirs.room_granted = flows_[slot].room_wanted;
      note_event(slot);
      room = true;
      return true;
    });
  }
  if (compatible)
    room = (room || side_.has_ballast != 0) && !is_exhausted() && has_compatible_room(state_);
  if (std::exchange(wake_due_, false) || limits_changed || news)
    wake_sleepers();
  return {room, std::exchange(event_due_, false), news};
}

void send_reader::wake_sleepers() {
  if (side_.has_sleepers == 0)
    return;
  side_.has_sleepers = 0;
  ++side_.progress;
  futex_wake_all(side_.progress);
}

bool send_reader::tell_of_clearing(std::uint32_t slot) {
  auto& flow = flows_[slot];
  const auto met = side_.slots[slot].congestion_met.load();
  if (std::exchange(flow.congestion_told, met) == met ||
      (state_.monitors_congestion == 0 && !is_compatible(state_)))
    return false;
  state_.receive.cleared_ports.fetch_or(std::uint64_t{1} << flow.view.destination.port % 64);
  return true;
}

void send_reader::note_event(std::uint32_t slot) {
  if (state_.events_enabled != 0) {
    side_.with_events.add(slot);
    event_due_ = true;
  }
}

} // namespace rdsd::channel
