#include "api/channel/send_reader.hpp"

#include "api/channel/futex.hpp"

namespace rdsd::channel {
namespace {

failure corrupt(std::string what) {
  return {EPROTO, std::move(what)};
}

template <class T>
void add(shared<T>& total, T amount) {
  total.store(total.load(relaxed) + amount, std::memory_order_release);
}

} // namespace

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
  auto& [view, resolved_charge, cancels, room_wanted, congested] = flows_[slot];
  const auto& theirs = side_.slots[slot];

  // The tail is read before the cancel, so nothing that was sent after a cancel is seen without it.
  std::uint32_t end = theirs.tail.place.load().index;
  std::optional<cursor> cancel;
  if (const auto seen = theirs.cancels.load(); std::exchange(cancels, seen) != seen) {
    cancel = theirs.cancel.load();
    if (static_cast<std::int32_t>(cancel->index - end) > 0)
      end = cancel->index;
  }
  const std::uint32_t added = end - view.end;
  if (outstanding_ + added > max_outstanding)
    return corrupt("a flow's tail is out of range");

  flow_change change{slot};
  if (view.outstanding() == 0) {
    const auto destination = theirs.destination.load();
    change.reassigned = std::exchange(view.destination, destination) != destination;
    if (change.reassigned)
      set_congested(slot, false);
    if (const auto restart = theirs.restart.load();
        added != 0 && restart.index == view.start.index && restart.offset != 0)
      view.start = restart;
  }
  if (cancel && cancel->index - view.end <= added && cancel->index != view.start.index)
    view.cancel = cancel;
  view.end = end;
  outstanding_ += added;
  if (const auto seen = theirs.room_wanted.load(); std::exchange(room_wanted, seen) != seen)
    starved_.insert(slot);
  changes.push_back(change);
  return {};
}

result<> send_reader::acknowledge(std::uint32_t slot, std::uint32_t count,
                                  std::uint64_t payload_bytes, cursor end) {
  if (count > flow(slot).outstanding() || end.index != flow(slot).start.index + count)
    return corrupt("two flows have one destination");
  add<std::uint64_t>(side_.slots[slot].acknowledged, count);
  add<std::uint64_t>(side_.acknowledged, count);
  resolve(slot, count, payload_bytes, end);
  return {};
}

result<> send_reader::fail(std::uint32_t slot, std::uint32_t count, outcome ending) {
  if (count > flow(slot).outstanding())
    return corrupt("two flows have one destination");
  cursor place = flow(slot).start;
  std::uint64_t payload_bytes = 0;
  for (std::uint32_t i = 0; i < count; ++i) {
    auto record = checked_record_at(area_, place.offset);
    if (!record)
      return corrupt("a datagram's record is invalid");
    record->header.ending = ending;
    area_.set_header(record->offset, record->header);
    payload_bytes += record->header.length;
    place = {place.index + 1, record->end()};
  }
  auto& theirs = side_.slots[slot];
  add<std::uint64_t>(is_in_doubt(ending) ? theirs.in_doubt : theirs.refused, count);
  add<std::uint64_t>(is_in_doubt(ending) ? side_.in_doubt : side_.refused, count);
  theirs.last_failure = ++failures_ << 8 | static_cast<std::uint8_t>(ending);
  resolve(slot, count, payload_bytes, place);
  return {};
}

void send_reader::resolve(std::uint32_t slot, std::uint32_t count, std::uint64_t payload_bytes,
                          cursor end) {
  auto& ours = flows_[slot];
  auto& theirs = side_.slots[slot];
  if (ours.view.cancel && ours.view.cancel->index - ours.view.start.index <= count)
    ours.view.cancel.reset();
  ours.view.start = end;
  outstanding_ -= count;
  // Whoever sees the flow resolved sees the socket's totals too, and whoever sees room finds the
  // chunks to go with it or tries again.
  const auto charge = charge_of(payload_bytes, count);
  add(side_.resolved_charge, charge);
  theirs.resolved_charge.store(ours.resolved_charge += charge, std::memory_order_release);
  add(side_.resolved_count, count);
  theirs.resolved = end;
  side_.to_harvest.add(slot);
  note_event(slot);
  progressed_ = wake_due_ = true;
}

void send_reader::set_congested(std::uint32_t slot, bool congested) {
  wake_due_ = wake_due_ || (flows_[slot].congested && !congested);
  flows_[slot].congested = congested;
  side_.slots[slot].congested = congested ? 1 : 0;
}

send_reader::signals send_reader::announce(bool limits_changed) {
  bool room =
      std::exchange(progressed_, false) && side_.exhausted != 0 && side_.exhausted.exchange(0) != 0;
  if (!starved_.empty() && (side_.exhausted == 0 || outstanding_ == 0)) {
    const auto socket_backlog = side_.backlog();
    std::erase_if(starved_, [&](std::uint32_t slot) {
      auto& theirs = side_.slots[slot];
      if (flows_[slot].congested ||
          !has_room(theirs.backlog(), socket_backlog, state_.send_buffer_bytes()))
        return false;
      theirs.room_granted = flows_[slot].room_wanted;
      note_event(slot);
      room = true;
      return true;
    });
  }
  if ((std::exchange(wake_due_, false) || limits_changed) && side_.has_sleepers != 0) {
    side_.has_sleepers = 0;
    ++side_.progress;
    futex_wake_all(side_.progress);
  }
  return {room, std::exchange(event_due_, false)};
}

void send_reader::note_event(std::uint32_t slot) {
  if (state_.events_enabled != 0) {
    side_.with_events.add(slot);
    event_due_ = true;
  }
}

} // namespace rdsd::channel
