#include "api/channel/chunk_store.hpp"

#include "api/channel/robust_lock.hpp"

namespace rdsd::channel {
namespace {

/// Chunks grow with a flow's backlog up to this, unless one datagram needs more.
constexpr std::uint32_t usual_chunk_bytes = 64U << 10;

} // namespace

std::uint32_t chunk_store::extend(flow_slot& flow, std::uint32_t size) {
  reap_all();
  const auto needed =
      whole_pages(static_cast<std::uint32_t>(sizeof(chunk_header)) + size + word_bytes);
  const auto wanted =
      static_cast<std::uint32_t>(std::min<std::uint64_t>(flow.backlog(), usual_chunk_bytes));
  // Room beside a large datagram would mostly be left unused.
  auto pages = side_.pages.allocate(
      needed > usual_chunk_bytes / 4 ? needed : std::max(needed, whole_pages(wanted)));
  if (!pages)
    pages = side_.pages.allocate(needed);
  if (!pages)
    return 0;

  chunk(pages->offset) = {pages->size, 0};
  const cursor tail = flow.tail.place.load(relaxed);
  const cursor first{tail.index, pages->offset + word_bytes};
  // A cancel that is done must not seem due again, to a new daemon, when the index wraps.
  if (const cursor cancel = flow.cancel;
      cancel.offset != 0 && !is_before(flow.resolved.load().index, cancel.index))
    flow.cancel = cursor{};
  if (flow.oldest_chunk == 0) {
    flow.restart = first;
    commit(flow, {first, flow.harvests[flow.current_harvest].untold,
                  flow.harvests[flow.current_harvest].cookie});
    flow.oldest_chunk = pages->offset;
  } else {
    // A restart that the node is done with must not match again when the index wraps.
    if (flow.restart.load().index != flow.resolved.load().index)
      flow.restart = cursor{};
    area_.set_header(tail.offset, {first.offset, record_kind::jump});
    chunk(flow.newest_chunk.offset).next = pages->offset;
  }
  flow.newest_chunk = *pages;
  return first.offset;
}

harvest chunk_store::reap(flow_slot& flow) {
  harvest looked = flow.harvests[flow.current_harvest.load(relaxed)];
  const cursor resolved = flow.resolved.load();
  if (state_.events_enabled.load(relaxed) == 0 && looked.place.index != resolved.index)
    looked.place = resolved;
  while (looked.place.index != resolved.index) {
    const auto record = record_at(looked.place);
    if (record.ending != outcome::acknowledged)
      break;
    looked = {record.after, looked.untold + 1, record.cookie};
  }
  commit(flow, looked);
  free_before(flow, looked.place);
  return looked;
}

void chunk_store::reap_all() {
  for (auto slot = side_.to_harvest.take_from(0); slot;
       slot = side_.to_harvest.take_from(*slot + 1))
    reap(side_.slots[*slot]);
}

void chunk_store::commit(flow_slot& flow, const harvest& next) {
  const auto spare = flow.current_harvest.load(relaxed) ^ 1U;
  flow.harvests[spare] = next;
  flow.current_harvest.store(spare, std::memory_order_release);
  crash_barrier();
}

sent_record chunk_store::record_at(cursor place) const {
  auto found = area_.header(place.offset);
  if (found.kind == record_kind::jump) {
    place.offset = found.length;
    found = area_.header(place.offset);
  }
  sent_record record{found.ending, 0, {place.index + 1, place.offset + sent_record_bytes(found)}};
  if ((found.detail & has_cookie) != 0)
    std::memcpy(&record.cookie, area_.at(place.offset + word_bytes), sizeof record.cookie);
  return record;
}

void chunk_store::free_before(flow_slot& flow, cursor place) {
  const bool idle = place.index == flow.tail.place.load(relaxed).index;
  while (flow.oldest_chunk != 0) {
    const auto oldest = extent_of(flow.oldest_chunk);
    if (!idle && oldest.contains(place.offset))
      return;
    flow.oldest_chunk = chunk(oldest.offset).next;
    side_.pages.release(oldest);
  }
}

void chunk_store::repair() {
  side_.pages.clear();
  for (std::uint32_t slot = 0; slot < side_.slots_used; ++slot) {
    auto& flow = side_.slots[slot];
    const cursor tail = flow.tail.place;
    if (flow.harvests[flow.current_harvest].place.index == tail.index)
      flow.oldest_chunk = 0;
    // A chunk behind the one with the tail was added for a datagram that was never committed.
    for (auto offset = flow.oldest_chunk; offset != 0; offset = chunk(offset).next) {
      flow.newest_chunk = extent_of(offset);
      side_.pages.occupy(flow.newest_chunk);
      if (flow.newest_chunk.contains(tail.offset))
        chunk(offset).next = 0;
    }
    side_.to_harvest.add(slot);
  }
}

} // namespace rdsd::channel
