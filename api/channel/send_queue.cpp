#include "api/channel/send_queue.hpp"

namespace rdsd::channel {

admission send_queue::try_send(const outgoing& datagram, bool will_poll) {
  admission verdict{};
  {
    const auto guard = lock();
    auto slot = table_.find(datagram.destination);
    verdict = admit(datagram, slot);
    if (verdict == admission::accepted) [[likely]] {
      side_.latest_send_failed = 0;
      if (side_.has_ballast.load(relaxed) != 0) [[unlikely]]
        state_.requests.fetch_or(request::drop_ballast);
    } else if (will_poll && (verdict == admission::full || verdict == admission::congested)) {
      turn_away(slot);
    } else {
      return verdict;
    }
  }
  notify_node(state_, line_);
  return verdict;
}

admission send_queue::admit(const outgoing& datagram, std::optional<std::uint32_t>& slot) {
  const auto flags = (datagram.cookie != 0 ? has_cookie : 0) |
                     (datagram.terms.deadline != send_terms{}.deadline ? has_deadline : 0) |
                     (datagram.terms.stops_flow ? stops_flow : 0);
  const record_header record{
      datagram.size, record_kind::datagram, {}, static_cast<std::uint16_t>(flags)};
  // Running out is announced before the last try, so that no outcome can slip in unnoticed.
  for (bool last_try = false;; last_try = true) {
    const bool outcomes_due = last_try && reap_every_flow();
    if (!slot) [[unlikely]] {
      chunks_.reap_all();
      slot = table_.add(datagram.destination);
    }
    if (slot) [[likely]] {
      auto& flow = side_.slots[*slot];
      if (flow.stopped.load() != 0) [[unlikely]]
        return admission::stopped;
      if (flow.congested.load() != 0) [[unlikely]]
        return admission::congested;
      if (!has_room(flow.backlog(), side_.backlog(), state_.send_buffer_bytes())) [[unlikely]]
        return admission::full;
      if (const auto offset = chunks_.reserve(flow, sent_record_bytes(record)); offset != 0)
          [[likely]] {
        if (last_try) [[unlikely]]
          side_.exhausted = 0;
        append(*slot, offset, record, datagram);
        return admission::accepted;
      }
    }
    if (last_try)
      return outcomes_due ? admission::full : admission::clogged;
    side_.exhausted = 1;
  }
}

bool send_queue::reap_every_flow() {
  bool outstanding = false;
  for (std::uint32_t slot = 0; slot < side_.slots_used; ++slot) {
    auto& flow = side_.slots[slot];
    outstanding = outstanding || flow.resolved.load().index != flow.tail.place.load().index;
    chunks_.reap(flow);
  }
  return outstanding;
}

void send_queue::append(std::uint32_t slot, std::uint32_t offset, record_header record,
                        const outgoing& datagram) {
  area_.set_header(offset, record);
  if (datagram.cookie != 0)
    std::memcpy(area_.at(offset + word_bytes), &datagram.cookie, sizeof datagram.cookie);
  std::byte* out = area_.at(offset + payload_distance(record));
  if ((record.detail & has_deadline) != 0)
    std::memcpy(out - word_bytes, &datagram.terms.deadline, word_bytes);
  for (const auto& part : datagram.parts) {
    if (part.iov_len != 0)
      std::memcpy(out, part.iov_base, part.iov_len);
    out += part.iov_len;
  }
  const auto charge = charge_of(datagram.size);
  side_.sent_charge.store(side_.sent_charge.load(relaxed) + charge, relaxed);
  side_.sent_count.store(side_.sent_count.load(relaxed) + 1, relaxed);
  auto& tail = side_.slots[slot].tail;
  tail.step({tail.place.load(relaxed).index + 1, offset + sent_record_bytes(record)},
            charge); // Commit.
  side_.changed.add(slot);
}

void send_queue::turn_away(std::optional<std::uint32_t> slot) {
  // One full destination among several does not make the socket unwritable. Two failures in a row
  // do, or a loop that only has datagrams for that destination would spin.
  const bool stuck = std::exchange(side_.latest_send_failed, 1) != 0 || side_.slots_used == 1;
  if (stuck) {
    // Even if the flag is up: the node may have drained the ballast that it stands for.
    line_.add_ballast();
    side_.has_ballast = 1;
  } else {
    line_.arm_writable_edge();
  }
  if (!slot) {
    if (side_.exhausted == 0) // An outcome came in before the ballast did.
      state_.requests.fetch_or(request::drop_ballast);
    return;
  }
  ++side_.slots[*slot].room_wanted;
  side_.changed.add(*slot);
}

std::pair<std::uint32_t, std::uint32_t>
send_queue::slots_of(const std::optional<endpoint>& destination) {
  if (!destination)
    return {0, side_.slots_used};
  const auto slot = table_.find(*destination);
  return slot ? std::pair{*slot, *slot + 1} : std::pair{0U, 0U};
}

backlog send_queue::backlog_of(const std::optional<endpoint>& destination) {
  const auto guard = lock();
  backlog sum;
  const auto measure = [&sum](const auto& of, std::uint32_t datagrams) {
    // The node writes the charge before the count, so it may be a little ahead.
    const auto charge = std::max(of.backlog(), charge_of(0, datagrams));
    sum = {datagrams, charge - charge_of(0, datagrams), of.acknowledged, of.refused, of.in_doubt};
  };
  if (!destination) {
    measure(side_, side_.sent_count - side_.resolved_count);
  } else if (const auto slot = table_.find(*destination)) {
    const auto& flow = side_.slots[*slot];
    measure(flow, flow.tail.place.load().index - flow.resolved.load().index);
    sum.congested = flow.congested != 0;
    sum.down = flow.down != 0;
    sum.stopped = flow.stopped != 0;
  }
  return sum;
}

std::vector<milestone> send_queue::flush(const std::optional<endpoint>& destination) {
  std::vector<milestone> pending;
  {
    const auto guard = lock();
    for (auto [slot, end] = slots_of(destination); slot < end; ++slot) {
      const auto& flow = side_.slots[slot];
      if (const auto tail = flow.tail.place.load().index; tail != flow.resolved.load().index)
        pending.push_back({slot, tail});
    }
  }
  if (!pending.empty())
    ask_node(state_, line_, request::hurry);
  return pending;
}

std::optional<outcome> send_queue::take_failure(const std::optional<endpoint>& destination) {
  const auto guard = lock();
  std::uint64_t latest = destination ? 0 : std::exchange(side_.orphaned_failure, 0);
  for (auto [slot, end] = slots_of(destination); slot < end; ++slot) {
    auto& flow = side_.slots[slot];
    if (const auto failure = flow.last_failure.load(); failure != flow.failure_reported) {
      flow.failure_reported = failure;
      latest = std::max(latest, failure);
    }
  }
  return latest == 0 ? std::nullopt : std::optional{static_cast<outcome>(latest & 0xff)};
}

std::vector<milestone> send_queue::cancel(const endpoint& destination) {
  std::vector<milestone> pending;
  {
    const auto guard = lock();
    const auto slot = table_.find(destination);
    if (!slot)
      return pending;
    auto& flow = side_.slots[*slot];
    const cursor tail = flow.tail.place;
    pending.push_back({*slot, tail.index});
    flow.cancel = tail;
    ++flow.cancels;
    side_.changed.add(*slot);
  }
  notify_node(state_, line_);
  return pending;
}

bool send_queue::try_resume(const endpoint& destination) {
  const auto guard = lock();
  const auto slot = table_.find(destination);
  if (!slot || side_.slots[*slot].stopped == 0)
    return true;
  auto& flow = side_.slots[*slot];
  const bool idle = flow.resolved.load().index == flow.tail.place.load().index;
  if (idle)
    flow.stopped = 0;
  return idle;
}

bool send_queue::reached(std::vector<milestone>& pending) const {
  while (!pending.empty()) {
    const auto [slot, index] = pending.back();
    if (is_before(side_.slots[slot].resolved.load().index, index))
      return false;
    pending.pop_back();
  }
  return true;
}

void send_queue::connect(const endpoint& peer) {
  const auto guard = lock();
  const auto next = state_.connects + 1;
  state_.peers[next % 2].store(peer);
  state_.connects = next;
}

void send_queue::repair() {
  table_.repair();
  chunks_.repair();
  std::uint64_t charge = 0;
  std::uint32_t count = 0;
  for (std::uint32_t slot = 0; slot < side_.slots_used; ++slot) {
    charge += side_.slots[slot].tail.charge();
    count += side_.slots[slot].tail.place.load().index;
    side_.changed.add(slot);
    if (state_.events_enabled != 0 && has_event(side_.slots[slot]))
      side_.with_events.add(slot);
  }
  side_.sent_charge = charge;
  side_.sent_count = count;
  side_.event_token.owed_is_unknown = 1;
  side_.has_ballast = 1;
  ask_node(state_, line_, request::drop_ballast);
}

} // namespace rdsd::channel
