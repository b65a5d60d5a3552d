#include "api/channel/client/chunk_store.hpp"

#include "api/channel/robust_lock.hpp"

namespace rdsd::channel {
namespace {

/// Chunks grow with a flow's backlog up to this, unless one datagram needs more.
constexpr std::uint32_t usual_chunk_bytes = 64U << 10;
constexpr std::uint32_t chunk_header_bytes = word_bytes;

/// For a chunk whose first record ends `end` bytes into it.
std::uint32_t chunk_bytes(const flow_slot& flow, std::uint32_t end) {
  const auto needed = whole_pages(end + word_bytes);
  const auto wanted =
      static_cast<std::uint32_t>(std::min<std::uint64_t>(flow.backlog(), usual_chunk_bytes));
  // Room beside a large datagram would mostly be left unused.
  return needed > usual_chunk_bytes / 4 ? needed : std::max(needed, whole_pages(wanted));
}

/// Where a claim's payload goes if its room begins at `start`. The header, a cookie and a deadline
/// fit before it.
std::uint32_t claimed_payload(std::uint32_t start, std::uint32_t size) {
  const auto earliest = start + 3 * word_bytes;
  return size >= page_bytes ? whole_pages(earliest) : earliest;
}

/// Pinned room is never part of a later chunk, so its place is enough to tell.
bool is_in_newest_chunk(const flow_slot& flow, const claimed_space& space) {
  return flow.oldest_chunk != 0 && flow.newest_chunk.contains(space.room.offset);
}

std::uint32_t first_free(const flow_slot& flow) {
  return flow.free_from != 0 ? flow.free_from : flow.tail.place.load(relaxed).offset + word_bytes;
}

} // namespace

std::uint32_t chunk_store::reserve_elsewhere(flow_slot& flow, std::uint32_t size) {
  if (flow.free_from != 0 && fits(flow, flow.free_from + size)) {
    area_.set_header(flow.tail.place.load(relaxed).offset, {flow.free_from, record_kind::jump});
    return std::exchange(flow.free_from, 0);
  }
  const auto pages = find_chunk(flow, chunk_header_bytes + size);
  if (!pages)
    return 0;
  add_chunk(flow, *pages, pages->offset + chunk_header_bytes);
  return pages->offset + chunk_header_bytes;
}

std::optional<claimed_space> chunk_store::find_space(flow_slot& flow, std::uint32_t size) {
  const auto start = first_free(flow);
  auto payload = claimed_payload(start, size);
  if (const auto end = payload + whole_words(size); fits(flow, end))
    return claimed_space{{start, end + word_bytes - start}, payload, false};
  payload = claimed_payload(chunk_header_bytes, size);
  const auto pages = find_chunk(flow, payload + whole_words(size));
  if (!pages)
    return std::nullopt;
  return claimed_space{*pages, pages->offset + payload, true};
}

void chunk_store::set_aside(flow_slot& flow, const claimed_space& space) {
  if (!space.is_new_chunk)
    flow.free_from = space.room.end();
}

void chunk_store::give_back(flow_slot& flow, const claimed_space& space) {
  if (is_in_newest_chunk(flow, space) && flow.free_from == space.room.end())
    flow.free_from = space.room.offset;
}

bool chunk_store::join(flow_slot& flow, const claimed_space& space, extent record) {
  if (space.is_new_chunk) {
    // A short commit keeps no more than a send of its size would.
    const auto size = chunk_bytes(flow, record.end() - space.room.offset);
    add_chunk(flow, {space.room.offset, std::min(size, space.room.size)}, record.offset);
    return true;
  }
  if (!is_in_newest_chunk(flow, space))
    return false;
  const auto free = first_free(flow);
  flow.free_from = free == space.room.end() ? 0 : free;
  area_.set_header(flow.tail.place.load(relaxed).offset, {record.offset, record_kind::jump});
  return true;
}

std::optional<extent> chunk_store::find_chunk(const flow_slot& flow, std::uint32_t end) {
  reap_all();
  const auto reach = std::max(side_.reach.load(relaxed), free_area_bytes);
  for (const auto size : {chunk_bytes(flow, end), whole_pages(end + word_bytes)}) {
    const auto pages = side_.pages.find_room(size, side_.pins.in_use());
    if (pages && pages->end() <= reach)
      return pages;
    if (pages && side_.held_back == 0 && (side_.wipe & wipe_under_way) == 0) {
      side_.reach = pages->end();
      return pages;
    }
  }
  return std::nullopt;
}

void chunk_store::add_chunk(flow_slot& flow, extent pages, std::uint32_t first_record) {
  side_.pages.occupy(pages);
  chunk(pages.offset) = {pages.size, 0};
  const cursor tail = flow.tail.place.load(relaxed);
  const cursor first{tail.index, first_record};
  // A cancel that is done must not seem due again, to a new daemon, when the index wraps.
  if (const cursor cancel = flow.cancel;
      cancel.offset != 0 && !is_before(flow.resolved.load().index, cancel.index))
    flow.cancel = cursor{};
  if (flow.oldest_chunk == 0) {
    flow.restart = first;
    commit(flow, {first, flow.harvests[flow.current_harvest].untold,
                  flow.harvests[flow.current_harvest].cookie});
    flow.oldest_chunk = pages.offset;
  } else {
    // A restart that the node is done with must not match again when the index wraps.
    if (flow.restart.load().index != flow.resolved.load().index)
      flow.restart = cursor{};
    area_.set_header(tail.offset, {first.offset, record_kind::jump});
    chunk(flow.newest_chunk.offset).next = pages.offset;
  }
  flow.newest_chunk = pages;
  flow.free_from = 0;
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

void chunk_store::answer_wipe() {
  if ((side_.wipe.fetch_and(~wipe_asked) & wipe_unheeded) == 0)
    return;
  for (std::uint32_t slot = 0; slot < side_.slots_used; ++slot) {
    auto& flow = side_.slots[slot];
    harvest looked = flow.harvests[flow.current_harvest.load(relaxed)];
    looked.place = flow.resolved;
    commit(flow, looked);
    flow.oldest_chunk = 0;
  }
  side_.pages.clear();
  side_.reach = 0;
  side_.wipe.fetch_and(~wipe_unheeded);
}

void chunk_store::repair() {
  heed_wipe();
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
    flow.free_from = flow.newest_chunk.end(); // Claims may lie anywhere in it.
    side_.to_harvest.add(slot);
  }
}

} // namespace rdsd::channel
