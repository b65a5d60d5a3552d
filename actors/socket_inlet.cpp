#include "actors/socket_inlet.hpp"

#include "actors/channel_source.hpp"
#include "api/channel/token_gate.hpp"
#include "transport/journal/log.hpp"
#include "transport/protocol/codec.hpp"

namespace rdsd {
namespace {

/// One local offer copies about this much, so that other actors get their turn.
constexpr std::uint64_t local_batch_bytes = 256U << 10;

} // namespace

result<> socket_inlet::take_over(std::uint32_t tail) {
  auto taken = writer_.take_over(tail);
  const auto signal = [this] { line_.signal_readable(); };
  channel::repair_token(state_.receive.token, signal);
  if (taken && writer_.unread_count() != 0)
    channel::raise_token(state_.receive.token, signal);
  return taken;
}

std::vector<ip_address> socket_inlet::held_senders() const {
  return {held_addresses_.begin(), held_addresses_.end()};
}

result<> socket_inlet::refresh() {
  auto refreshed = writer_.refresh();
  if (!writer_.is_congested()) {
    counted_congestion_ = false;
    held_connections_.clear();
    held_flows_.clear();
    held_addresses_.clear();
  }
  return refreshed;
}

void socket_inlet::take(delivery& parcel, const socket_actor& self) {
  auto& verdict = *parcel.verdict;
  std::uint64_t accepted = 0;
  bool full = false;
  for (const auto& each : verdict.segments) {
    writer_.set_origin({each.flow.sender, parcel.key.remote, each.flow.source_port});
    byte_reader records{each.records};
    std::uint32_t taken = 0;
    while (taken < each.count && writer_.append(records.take_bytes(records.take<std::uint32_t>())))
      ++taken;
    if (taken != 0)
      node_.journal->add(
          journal::finished{parcel.epoch, parcel.peer_epoch, each.first, taken, parcel.peer_base});
    accepted += taken;
    full = taken < each.count;
    if (full)
      break;
  }
  publish(accepted, {.connection = parcel.epoch});
  verdict.accepted = accepted;
  verdict.ending = full ? intake::full : intake::complete;
  verdict.socket = self;
  if (writer_.is_congested()) {
    held_connections_.try_emplace(parcel.connection, parcel.connection, port_cleared{verdict.port});
    held_addresses_.insert(parcel.key.remote);
  }
  verdict.congested = writer_.is_congested();
  parcel.verdict.send();
}

void socket_inlet::take(local_offer& parcel, const socket_actor& self, rt::clock::time_point now) {
  writer_.set_origin({parcel.name.sender, parcel.source_address, parcel.name.source_port});
  settlement taken{.end = parcel.start};
  auto ending = intake::complete;
  std::array<queued_datagram, 32> some;
  while (ending == intake::complete && taken.count < parcel.count &&
         channel::charge_of(taken.payload_bytes, taken.count) < local_batch_bytes) {
    const auto next =
        std::span{some}.first(std::min<std::size_t>(some.size(), parcel.count - taken.count));
    if (parcel.source->read(taken.end, next) != next.size())
      ending = intake::corrupt;
    for (auto each = next.begin(); each != next.end() && ending == intake::complete; ++each) {
      if (each->terms.deadline <= now) { // Its socket will give it up.
        parcel.count = taken.count;
        break;
      }
      if (writer_.append(each->payload))
        taken = {taken.result, taken.count + 1, taken.payload_bytes + each->payload.size(),
                 each->after};
      else
        ending = intake::full;
    }
  }
  auto& verdict = *parcel.verdict;
  if (taken.count != 0)
    node_.journal->add(journal::concluded{parcel.name.sender, slot_of(verdict.flow),
                                          taken.end.index, taken.count});
  publish(taken.count, {.local_sender = parcel.name.sender, .address = parcel.destination_address});
  verdict.accepted = taken;
  verdict.ending = ending;
  verdict.socket = self;
  if (writer_.is_congested()) {
    held_flows_.try_emplace({parcel.name.sender, verdict.flow}, parcel.sender,
                            flow_congestion{verdict.flow, false});
    held_addresses_.insert(parcel.source_address);
  }
  verdict.congested = writer_.is_congested();
  parcel.verdict.send();
}

void socket_inlet::take_pongs(const ip_address& from, std::uint32_t count) {
  writer_.set_origin({socket_id{}, from, ping_port});
  std::uint32_t taken = 0;
  while (taken < count && writer_.append({}))
    ++taken;
  publish(taken, {});
  node_.counters.add(counter::pings_answered, taken);
}

void socket_inlet::publish(std::uint64_t count, journal::published source) {
  source.socket = id_;
  source.tail = writer_.tail();
  if (count != 0)
    node_.journal->write(source);
  if (writer_.publish())
    channel::raise_token(state_.receive.token, [this] { line_.signal_readable(); });
  node_.counters.add(counter::datagrams_delivered, count);
  if (writer_.is_congested() && !std::exchange(counted_congestion_, true))
    node_.counters.add(counter::ports_congested);
}

} // namespace rdsd
