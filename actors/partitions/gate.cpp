#include "actors/partitions/gate.hpp"

#include "actors/events/raise.hpp"
#include "api/channel/layout.hpp"
#include "transport/journal/log.hpp"

#include <set>

namespace rdsd {
namespace {

/// Answers to pings and questions are open to every socket. Those to pings are empty, and a
/// kernel has no service port.
bool is_from_a_node(const segment& datagrams, bool from_kernel) {
  return (datagrams.flow.source_port == ping_port && datagrams.payload_bytes() == 0) ||
         (datagrams.flow.source_port == service_port && !from_kernel);
}

std::string_view why_apart(membership sender, membership receiver) {
  if (sender == no_membership)
    return "refused on arrival: the sender has no grant";
  if (receiver == no_membership)
    return "refused on arrival: the receiver has no grant";
  return sender.partition() == receiver.partition()
             ? "refused on arrival: both are limited members"
             : "refused on arrival: the sender is in another partition";
}

} // namespace

void partition_gate::set(standing next, channel::header& state) {
  standing_ = std::move(next);
  member_ = standing_.member();
  state.partition_name.store(standing_.name);
  state.partition_number = standing_.partition;
  state.partition_level = static_cast<std::uint32_t>(standing_.level);
}

void partition_gate::describe(socket_status& status) const {
  status.partition = standing_.partition;
  status.partition_name = standing_.name;
  status.level = standing_.level;
}

bool partition_gate::screen(delivery& parcel) {
  auto& verdict = *parcel.verdict;
  std::set<flow_name> stopped;
  bool any = false;
  for (auto& each : verdict.segments) {
    const bool violates =
        !may_talk(each.member, member_) && !is_from_a_node(each, verdict.from_kernel);
    // Its sender may have become a member in between, but nothing may arrive after the hole.
    each.is_foreign = violates || stopped.contains(each.flow);
    if (!each.is_foreign)
      continue;
    any = true;
    if (each.stops_flow)
      stopped.insert(each.flow);
    node_.journal->add(journal::finished{parcel.epoch, parcel.peer_epoch, each.first, each.count,
                                         parcel.peer_base,
                                         static_cast<std::uint64_t>(refusal_reason::partition)});
    if (violates)
      note_violation({parcel.key.remote, each.flow.source_port}, each.member,
                     {parcel.key.local, verdict.port}, each.count);
  }
  return any;
}

bool partition_gate::admits(const local_offer& parcel) {
  if (may_talk(parcel.member, member_) || parcel.name.sender == id_)
    return true;
  note_violation({parcel.source_address, parcel.name.source_port}, parcel.member,
                 {parcel.destination_address, parcel.name.destination_port}, parcel.count);
  return false;
}

void partition_gate::count_sent(const settlement& settled) {
  if (settled.result == outcome::acknowledged) {
    count(partition_counter::datagrams_acknowledged, settled.count);
    count(partition_counter::bytes_acknowledged, settled.payload_bytes);
  } else if (settled.result == outcome::refused_partition) {
    count(partition_counter::sends_refused, settled.count);
  }
}

void partition_gate::note_refused_abroad(const endpoint& from, const endpoint& to,
                                         std::uint64_t datagrams) {
  raise(from, to, member_, datagrams,
        member_ == no_membership ? "not sent: the sender has no grant"
                                 : "sent in vain: partitions keep the sender from the receiver");
}

void partition_gate::note_violation(const endpoint& from, membership sender, const endpoint& to,
                                    std::uint64_t datagrams) {
  node_.counters.add(counter::refusals_partition, datagrams);
  count(partition_counter::arrivals_refused, datagrams);
  raise(to, from, sender, datagrams, why_apart(sender, member_));
}

void partition_gate::raise(const endpoint& own, const endpoint& other, membership sender,
                           std::uint64_t datagrams, std::string_view why) {
  raise_event(node_, {.kind = node_event_kind::partition_violation,
                      .local = own,
                      .remote = other,
                      .user = user_,
                      .partition = sender == no_membership ? std::nullopt
                                                           : std::optional{sender.partition()},
                      .count = datagrams,
                      .text = std::string{why},
                      .pid = pid_});
}

} // namespace rdsd
