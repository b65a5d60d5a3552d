#include "actors/node/service_desk.hpp"

#include "actors/socket/channel_source.hpp"
#include "transport/journal/log.hpp"
#include "transport/protocol/wire/payloads.hpp"

namespace rdsd {
namespace {

/// So that other actors get their turn.
constexpr std::uint32_t most_questions_per_offer = 256;

} // namespace

void asker::answer(service_header header, byte_view body) const {
  if (body.size() > max_answer_bytes) {
    header.status = answer_status::too_large;
    body = {};
  }
  std::visit(
      [&](const auto& actor) {
        rt::tell(actor, node_answer{asked, from.port, encode_answer(header, body)});
      },
      way_back);
}

void asker::decline(service_header header, answer_status why) const {
  header.status = why;
  answer(header, {});
}

void service_desk::take(delivery& parcel) {
  auto& verdict = *parcel.verdict;
  if (verdict.from_kernel) {
    verdict.ending = intake::no_socket;
    return;
  }
  for (const auto& each : verdict.segments) {
    node_.journal->add(journal::finished{parcel.epoch, parcel.peer_epoch, each.first, each.count,
                                         parcel.peer_base});
    verdict.accepted += each.count;
  }
  node_.journal->commit();
  verdict.ending = intake::complete;
  for (const auto& each : verdict.segments) {
    const asker by{.from = {parcel.key.remote, each.flow.source_port},
                   .asked = parcel.key.local,
                   .socket = each.flow.sender,
                   .member = each.member,
                   .way_back = parcel.connection};
    payload_walker next{each.records};
    for (std::uint32_t i = 0; i < each.count; ++i)
      hear(by, next());
  }
}

void service_desk::take(local_offer& parcel, user_id sender) {
  auto& verdict = *parcel.verdict;
  std::vector<queued_datagram> datagrams(std::min(parcel.count, most_questions_per_offer));
  if (datagrams.empty() || parcel.source->read(parcel.start, datagrams) != datagrams.size()) {
    verdict.ending = intake::corrupt;
    return;
  }
  auto& taken = verdict.accepted;
  taken.count = static_cast<std::uint32_t>(datagrams.size());
  taken.end = datagrams.back().after;
  node_.journal->write(
      journal::concluded{parcel.name.sender, slot_of(verdict.flow), taken.end.index, taken.count});
  verdict.ending = intake::complete;
  const asker by{.from = {parcel.source_address, parcel.name.source_port},
                 .asked = parcel.destination_address,
                 .socket = parcel.name.sender,
                 .member = parcel.member,
                 .local_user = sender,
                 .way_back = parcel.sender};
  for (const auto& each : datagrams) {
    taken.payload_bytes += each.payload.size();
    hear(by, each.payload);
  }
}

void service_desk::hear(const asker& by, byte_view datagram) {
  const auto parsed = parse_question(datagram);
  // No socket has those ports, and two nodes must not be set answering each other.
  if (!parsed || by.from.port <= service_port)
    return node_.counters.add(discard::arrived_not_a_question, 1);
  const auto& [header, body] = *parsed;
  const auto ruling =
      budget_.spend({by.local_user ? ip_address{} : by.from.address, by.local_user.value_or(0)},
                    by.socket, node_.home->now());
  if (ruling == question_budget::ruling::drop)
    return node_.counters.add(discard::arrived_question_overrun, 1);
  if (ruling == question_budget::ruling::say_busy)
    return by.decline(header, answer_status::busy);
  node_.counters.add(counter::questions_taken);
  if (body.size() > max_question_bytes)
    return by.decline(header, answer_status::too_large);
  const auto service = services_.find(header.service);
  if (service == services_.end())
    return by.decline(header, answer_status::unknown_service);
  service->second({{header.service, header.version, answer_status::answered, header.id},
                   {body.begin(), body.end()},
                   by});
}

} // namespace rdsd
