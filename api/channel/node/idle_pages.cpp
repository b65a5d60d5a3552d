#include "api/channel/node/idle_pages.hpp"

#include "api/channel/robust_lock.hpp"

#include <sys/mman.h>

namespace rdsd::channel {
namespace {

/// At most one extent for each page, however many records there are.
std::vector<extent> outstanding_records(area records, send_reader& sent) {
  std::vector<std::uint32_t> end_by_first_page(area_bytes / page_bytes);
  const auto keep = [&end_by_first_page](std::uint32_t offset, std::uint32_t end) {
    auto& known = end_by_first_page[offset / page_bytes];
    known = std::max(known, end);
  };
  for (std::uint32_t slot = 0; slot < sent.slot_count(); ++slot) {
    auto place = sent.flow(slot).start.offset;
    checked_record record;
    for (auto left = sent.flow(slot).outstanding(); left != 0 && record.read(records, place);
         --left) {
      keep(place, place + word_bytes); // It may hold a jump.
      place = record.end();
      keep(record.offset, place);
    }
  }
  std::vector<extent> found;
  for (std::uint32_t offset = 0; offset < area_bytes; offset += page_bytes)
    if (const auto end = end_by_first_page[offset / page_bytes]; end != 0)
      found.push_back({offset, end - offset});
  return found;
}

} // namespace

std::uint32_t keep_only(area pages, std::vector<extent> kept) {
  kept.push_back({area_bytes, 0});
  std::ranges::sort(kept, {}, &extent::offset);
  // The system's pages may be larger than ours.
  static const auto unit = static_cast<std::uint32_t>(sysconf(_SC_PAGESIZE));
  std::uint32_t left = area_bytes;
  std::uint32_t free_from = 0;
  for (const auto& each : kept) {
    if (const auto free_to = each.offset / unit * unit;
        free_from < free_to && madvise(pages.at(free_from), free_to - free_from, MADV_REMOVE) == 0)
      left -= free_to - free_from;
    free_from = std::max(free_from, (each.end() + unit - 1) / unit * unit);
  }
  return left;
}

std::vector<extent> living_pins(pin_table& table) {
  std::vector<extent> found;
  const auto pinned = table.in_use();
  for (std::size_t i = 0; i < pinned.size(); ++i)
    if (const extent place = pinned[i];
        place.size != 0 && place.offset < area_bytes && !has_lost_its_owner(table.holders[i]))
      found.push_back({place.offset, std::min(place.size, area_bytes - place.offset)});
  return found;
}

bool is_in_a_call(header& state) {
  const auto is_held = [](client_lock& lock) {
    return !is_unlocked(lock.mutex) && !has_lost_its_owner(lock.mutex);
  };
  return is_held(state.send.lock) || is_held(state.receive.lock);
}

void strip_closed(const mapping& memory, send_reader& sent) {
  auto& received = memory.state().receive;
  // First, or the node's successor would look for the unread datagrams.
  received.head.place = cursor{received.tail, receive_start.offset};
  auto borrowed = living_pins(received.pins);
  std::uint64_t borrowed_bytes = 0;
  for (const auto& each : borrowed)
    borrowed_bytes += each.size;
  if (borrowed_bytes > max_pinned_bytes) // The library lends no more.
    borrowed.clear();
  keep_only(memory.receive_area(), std::move(borrowed));
  keep_only(memory.send_area(), outstanding_records(memory.send_area(), sent));
}

} // namespace rdsd::channel
