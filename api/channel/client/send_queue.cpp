#include "api/channel/client/send_queue.hpp"

namespace rdsd::channel {

template <class Place>
admission send_queue::offer(const endpoint& destination, bool will_poll, Place place) {
  admission verdict{};
  {
    const auto guard = lock();
    auto slot = table_.find(destination);
    verdict = admit(destination, slot, place);
    if (will_poll && (verdict == admission::full || verdict == admission::congested))
      turn_away(slot, verdict);
    else if (verdict == admission::accepted)
      add_ballast_if_full();
    else if (verdict != admission::held_back) // A ring has the node look for memory to give back.
      return verdict;
  }
  notify_node(state_, line_);
  return verdict;
}

template <class Place>
admission send_queue::admit(const endpoint& destination, std::optional<std::uint32_t>& slot,
                            Place place) {
  // Running out is announced before the last try, so that no outcome can slip in unnoticed.
  for (bool last_try = false;; last_try = true) {
    const bool news_due = last_try && (reap_every_flow() || (side_.wipe & wipe_under_way) != 0);
    const bool was_held_back = side_.held_back != 0;
    if (!slot) {
      chunks_.reap_all();
      slot = table_.add(destination);
    }
    if (slot) {
      if (const auto verdict = writer_for(*slot).judge(is_compatible(state_));
          verdict != admission::accepted)
        return verdict;
      if (const auto verdict = place(*slot); verdict != admission::full) {
        if (last_try)
          side_.exhausted = 0;
        return verdict;
      }
    }
    if (news_due)
      return admission::full;
    if (last_try)
      return was_held_back || side_.held_back != 0 ? admission::held_back : admission::clogged;
    side_.exhausted = 1;
    sweep_pins(side_.pins);
  }
}

admission send_queue::try_send(const endpoint& destination, const contents& datagram,
                               bool will_poll) {
  return offer(destination, will_poll, [&](std::uint32_t slot) {
    if (!writer_for(slot).copy_in(chunks_, datagram))
      return admission::full;
    writer_for(slot).announce();
    return admission::accepted;
  });
}

admission send_queue::try_claim(claim& wanted, bool will_poll) {
  return offer(wanted.destination, will_poll, [&](std::uint32_t slot) {
    const auto space = chunks_.find_space(side_.slots[slot], wanted.size);
    if (!space)
      return admission::full;
    wanted.hold = pin{side_.pins, space->room};
    if (!wanted.hold)
      return admission::overclaimed;
    wanted.space = *space;
    chunk_store::set_aside(side_.slots[slot], *space);
    return admission::accepted;
  });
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

void send_queue::turn_away(std::optional<std::uint32_t> slot, admission verdict) {
  // One full destination among several does not make the socket unwritable. Two failures in a row
  // do, or a loop that only has datagrams for that destination would spin.
  const bool stuck = std::exchange(side_.latest_send_failed, 1) != 0 || side_.slots_used == 1;
  // To a compatible socket's POLLOUT, congestion makes no difference.
  if (is_compatible(state_) ? verdict == admission::full : stuck) {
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
  auto& flow = side_.slots[*slot];
  if (verdict == admission::congested)
    flow.congestion_met = flow.room_wanted + 1;
  ++flow.room_wanted;
  side_.changed.add(*slot);
}

void send_queue::add_ballast_if_full() {
  if (!is_compatible(state_) || side_.has_ballast != 0 || has_compatible_room(state_))
    return;
  line_.add_ballast();
  side_.has_ballast = 1;
  if (has_compatible_room(state_)) // An outcome came in before the ballast did.
    state_.requests.fetch_or(request::drop_ballast);
}

void send_queue::show_fullness() {
  {
    const auto guard = lock();
    add_ballast_if_full();
  }
  notify_node(state_, line_);
}

void send_queue::complete(std::uint32_t cookie) {
  {
    const auto guard = lock();
    auto& ring = state_.receive.completed;
    if (ring.size() >= ring.cookies.size())
      return;
    ring.cookies[ring.tail % ring.cookies.size()] = cookie;
    ++ring.tail;
  }
  // Whoever lowers the flag after this looks at the ring again.
  if (state_.receive.token.raised == 0)
    ask_node(state_, line_, request::show_news);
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
