#include "actors/socket/socket_inlet.hpp"

#include "actors/socket/channel_source.hpp"
#include "transport/journal/log.hpp"
#include "transport/protocol/wire/payloads.hpp"

#include <algorithm>

namespace rdsd {
namespace {

/// One local offer copies about this much, so that other actors get their turn.
constexpr std::uint64_t local_batch_bytes = 256U << 10;
constexpr std::chrono::milliseconds retry_stalled_every{100};

} // namespace

result<> socket_inlet::take_over(std::uint32_t tail) {
  auto taken = writer_.take_over(tail);
  if (taken)
    signal_.take_over();
  return taken;
}

std::vector<ip_address> socket_inlet::held_senders() const {
  return {held_addresses_.begin(), held_addresses_.end()};
}

result<> socket_inlet::refresh() {
  auto refreshed = writer_.refresh();
  if (!writer_.is_congested())
    release_senders();
  return refreshed;
}

void socket_inlet::release_senders() {
  if (std::exchange(counted_congestion_, false))
    spells_->end();
  held_connections_.clear();
  held_flows_.clear();
  held_addresses_.clear();
}

void socket_inlet::take(delivery& parcel, const socket_actor& self) {
  auto& verdict = *parcel.verdict;
  std::uint64_t accepted = 0;
  bool full = false;
  if (verdict.from_kernel)
    writer_.allow_overrun();
  const auto time = arrival_time();
  const bool has_foreign = gate_.screen(parcel);
  for (const auto& each : verdict.segments) {
    if (each.is_foreign)
      continue;
    writer_.set_origin({each.flow.sender, parcel.key.remote, each.flow.source_port, time});
    const auto taken = writer_.append(each.count, payload_walker{each.records});
    if (taken != 0)
      node_.journal->add(
          journal::finished{parcel.epoch, parcel.peer_epoch, each.first, taken, parcel.peer_base});
    accepted += taken;
    full = taken < each.count;
    gate_.count_delivered(taken,
                          (full ? measure_payloads(each.records, taken) : each.records.size()) -
                              taken * length_prefix_bytes);
    if (full)
      break;
  }
  publish(accepted, {.connection = parcel.epoch});
  if (has_foreign)
    node_.journal->commit();
  verdict.accepted = accepted;
  verdict.ending = full ? intake::full : intake::complete;
  verdict.socket = self;
  // Those who may not send to the port neither learn that it is full nor wait for it.
  verdict.congested = writer_.is_congested() && (full || accepted != 0);
  if (verdict.congested) {
    held_connections_.try_emplace(parcel.connection, parcel.connection, port_cleared{verdict.port});
    held_addresses_.insert(parcel.key.remote);
  }
  parcel.verdict.send();
}

void socket_inlet::take(local_offer& parcel, const socket_actor& self, rt::clock::time_point now) {
  if (!gate_.admits(parcel)) {
    parcel.verdict->ending = intake::foreign;
    parcel.verdict->socket = self;
    return parcel.verdict.send();
  }
  writer_.set_origin(
      {parcel.name.sender, parcel.source_address, parcel.name.source_port, arrival_time()});
  settlement taken{.end = parcel.start};
  auto ending = intake::complete;
  thread_local std::array<queued_datagram, 64> some; // Too large to clear for each offer.
  while (ending == intake::complete && taken.count < parcel.count &&
         channel::charge_of(taken.payload_bytes, taken.count) < local_batch_bytes) {
    const auto next =
        std::span{some}.first(std::min<std::size_t>(some.size(), parcel.count - taken.count));
    if (parcel.source->read(taken.end, next) != next.size()) {
      ending = intake::corrupt;
      break;
    }
    const auto expired = std::ranges::find_if(
        next, [now](const queued_datagram& each) { return each.terms.deadline <= now; });
    const auto live = static_cast<std::uint32_t>(expired - next.begin());
    const auto count =
        writer_.append(live, [each = next.begin()]() mutable { return each++->payload; });
    for (const auto& each : next.first(count))
      taken.payload_bytes += each.payload.size();
    taken.count += count;
    taken.end = count == 0 ? taken.end : next[count - 1].after;
    if (count < live)
      ending = intake::full;
    else if (expired != next.end()) // Its socket will give it up.
      break;
  }
  auto& verdict = *parcel.verdict;
  if (taken.count != 0)
    node_.journal->add(journal::concluded{parcel.name.sender, slot_of(verdict.flow),
                                          taken.end.index, taken.count});
  publish(taken.count, {.local_sender = parcel.name.sender, .address = parcel.destination_address});
  gate_.count_delivered(taken.count, taken.payload_bytes);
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
  writer_.set_origin({socket_id{}, from, ping_port, arrival_time()});
  const auto taken = writer_.append(count, [] { return byte_view{}; });
  publish(taken, {});
  gate_.count_delivered(taken, 0);
  node_.counters.add_pings(count, taken);
}

void socket_inlet::take(const node_answer& answer) {
  writer_.set_origin({socket_id{}, answer.from, service_port, arrival_time()});
  const auto taken = writer_.append(1, [&answer] { return byte_view{answer.content}; });
  publish(taken, {});
  gate_.count_delivered(taken, taken * answer.content.size());
  node_.counters.add(counter::answers_dropped, 1 - taken);
}

channel::arrival_time socket_inlet::arrival_time() const {
  using channel::annotation;
  if ((state_.annotations.load(channel::relaxed) &
       (annotation::timestamp | annotation::latency_trace)) == 0)
    return {};
  // The loop read its clock when it woke for the packet.
  const std::chrono::nanoseconds handling = std::chrono::steady_clock::now() - node_.home->now();
  const std::chrono::nanoseconds wall = std::chrono::system_clock::now().time_since_epoch();
  return {wall.count(), handling.count()};
}

void socket_inlet::try_again() {
  writer_.try_again();
  if (!refresh()) // The next delivery will find that out too, and end the socket.
    release_senders();
}

void socket_inlet::publish(std::uint64_t count, journal::published source) {
  source.socket = id_;
  source.tail = writer_.tail();
  if (count != 0)
    node_.journal->write(source);
  if (writer_.publish() && !signal_.announce() && !token_timer_.is_running())
    token_timer_.start(channel::arrival_signal::longest_delay);
  if (writer_.is_stalled() && !stall_timer_.is_running())
    stall_timer_.start(retry_stalled_every);
  node_.counters.add(counter::datagrams_delivered, count);
  if (writer_.is_congested() && !counted_congestion_) {
    if (!spells_)
      spells_ = std::make_unique<port_spells>(node_, id_);
    counted_congestion_ = true;
    node_.counters.add(counter::ports_congested);
    spells_->begin();
  }
}

} // namespace rdsd
