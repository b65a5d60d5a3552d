#include "actors/node/inheritance.hpp"

#include "actors/socket/channel_source.hpp"

namespace rdsd {
namespace {

failure mismatch() {
  return {EPROTO, "it does not hold what the journal says"};
}

result<> redo(const journal::flow_image& flow, std::uint32_t slot, channel::send_reader& reader) {
  const auto conclude_up_to = [&](std::uint32_t end, outcome ending) {
    const auto start = reader.flow(slot).start.index;
    return is_before(start, end) ? reader.conclude(slot, end - start, ending) : result<>{};
  };
  for (const auto& failed : flow.failures)
    if (!conclude_up_to(failed.end - failed.count, outcome::acknowledged) ||
        !conclude_up_to(failed.end, failed.ending))
      return mismatch();
  return flow.settled ? conclude_up_to(*flow.settled, outcome::acknowledged) : result<>{};
}

} // namespace

result<std::map<std::uint32_t, numbered_flow>>
redo_outcomes(const journal::image& journal, const journal::socket_image& socket,
              const std::shared_ptr<channel::mapping>& memory, channel::send_reader& reader) {
  reader.take_over();
  std::vector<channel::flow_change> ignored;
  if (auto collected = reader.collect(true, ignored); !collected)
    return collected.error();

  const channel_source source{memory};
  std::map<std::uint32_t, numbered_flow> numbered;
  for (const auto& [slot, flow] : socket.flows) {
    if (slot >= reader.slot_count() || !socket.bound || !redo(flow, slot, reader))
      return mismatch();
    const auto& view = reader.flow(slot);
    cursor place = view.start;
    for (const auto& run : flow.runs) {
      const auto end = run.index + run.count;
      if (!is_before(place.index, end))
        continue;
      if (!journal.connections.contains(run.connection)) { // It had failed.
        if (!reader.conclude(slot, end - view.start.index, outcome::in_doubt_node_fault))
          return mismatch();
        place = view.start;
        continue;
      }
      std::array<queued_datagram, 1> first;
      const auto whole = source.measure(place, run.count);
      if (run.index != place.index || is_before(view.end.index, end) || !whole ||
          source.read(place, first) != 1)
        return mismatch();
      numbered[slot].connection = run.connection;
      numbered[slot].runs.push_back({{run.socket, socket.bound->port, view.destination.port},
                                     run.first,
                                     place,
                                     whole->end,
                                     whole->payload_bytes,
                                     first[0].terms,
                                     membership::from_bits(run.member)});
      place = whole->end;
    }
  }
  return numbered;
}

} // namespace rdsd
