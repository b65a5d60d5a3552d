#include "tests/fuzz/scribble.hpp"

namespace rdsd::fuzz {
namespace {

/// Bits of a scribble's manner, above those for the flow slot and the size.
constexpr std::uint8_t adds = 16;
constexpr std::uint8_t is_unannounced = 32;
constexpr std::uint8_t jumps = 64;

using place_list = std::array<void*, 43>;

/// The client's cursors say where the records are. They may have been scribbled on too.
void* within(channel::area records, cursor place) {
  return records.at(place.offset % channel::area_bytes);
}

place_list places_in(const channel::mapping& memory, std::uint32_t slot) {
  auto& state = memory.state();
  auto& send = state.send;
  auto& flow = send.slots.at(slot);
  auto& receive = state.receive;
  return {&state.is_compatible,
          &state.send_buffer,
          &state.receive_buffer,
          &state.linger_seconds,
          &state.events_enabled,
          &state.peers,
          &state.connects,
          &state.monitors_congestion,
          &state.chosen_transport,
          &state.doorbell,
          &state.requests,
          &receive.head.place,
          &receive.head.charges,
          &receive.tail,
          &receive.wake_at_charge,
          &receive.token,
          &receive.pins.used,
          &receive.pins.places,
          &receive.pins.holders,
          &send.sent_charge,
          &send.slots_used,
          &send.reach,
          &send.wipe,
          &send.pins.used,
          &send.resolved_charge,
          &send.intent,
          &send.has_intent,
          &send.has_sleepers,
          &send.changed,
          &send.event_token,
          &send.notices.tail,
          &flow.tail.place,
          &flow.destination,
          &flow.restart,
          &flow.cancel,
          &flow.cancels,
          &flow.resolved,
          &flow.stopped,
          within(memory.send_area(), flow.resolved),
          within(memory.send_area(), flow.restart),
          within(memory.send_area(), flow.tail.place),
          within(memory.receive_area(), receive.head.place),
          nullptr};
}

} // namespace

void scribble(const channel::mapping& memory, script& input) {
  constexpr std::array<std::uint32_t, 4> slots{0, 1, 2, channel::max_flows - 1};
  const auto which = input.take<std::uint8_t>();
  const auto manner = input.take<std::uint8_t>();
  const auto distance = input.take<std::uint8_t>();
  auto value = input.take<std::uint64_t>();

  const auto slot = slots.at(manner % slots.size());
  const auto places = places_in(memory, slot);
  auto* const base = reinterpret_cast<std::byte*>(&memory.state());
  const auto* const named = static_cast<std::byte*>(places.at(which % places.size()));
  const auto offset = named == nullptr ? input.take<std::uint32_t>() % channel::channel_bytes
                                       : static_cast<std::size_t>(named - base) + distance;
  const std::size_t size = std::size_t{8} >> (manner >> 2 & 3);
  auto* const place = base + std::min(offset, channel::channel_bytes - size);
  if ((manner & jumps) != 0) {
    // A jump to somewhere near, which can close a loop of records.
    const auto target = (offset - channel::send_area_offset) % channel::area_bytes - value % 256;
    value = std::bit_cast<std::uint64_t>(
        channel::record_header{static_cast<std::uint32_t>(target), channel::record_kind::jump});
  } else if (std::uint64_t old = 0; (manner & adds) != 0) {
    std::memcpy(&old, place, size);
    value += old;
  }
  std::memcpy(place, &value, size);
  if ((manner & is_unannounced) == 0)
    memory.state().send.changed.add(slot);
}

void put_scribble(seed& out, std::uint8_t which) {
  // It adds nothing, so the channel stays valid until the seed is mutated.
  out.put(which, adds, std::uint8_t{0}, std::uint64_t{0});
}

void put_receive_loop(seed& out) {
  constexpr std::uint8_t behind_it = 2 * channel::word_bytes + sizeof(channel::origin);
  out.put(static_cast<std::uint8_t>(scribbled_fields() - 1), jumps, behind_it,
          std::uint64_t{channel::word_bytes});
}

std::uint8_t scribbled_fields() {
  return std::tuple_size_v<place_list> - 1;
}

} // namespace rdsd::fuzz
