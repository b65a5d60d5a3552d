#include "actors/kernel/kernel_intake.hpp"

#include "transport/journal/log.hpp"

namespace rdsd {

void kernel_intake::inherit(const journal::connection_image& known) {
  for (std::size_t i = 0; i < filters_.size(); ++i)
    for (const auto& [first, range] : known.received_from_kernel.at(i))
      filters_.at(i).recall(range.peer_base, first, range.count);
}

std::vector<segment>& kernel_intake::admit(transport_kind transport, kernel::run arrived) {
  fresh_.clear();
  node_.counters.add(counter::duplicates_dropped,
                     filter(transport).admit(std::move(arrived), fresh_));
  return fresh_;
}

void kernel_intake::accept(std::uint64_t epoch, segment fresh, send_window& replies) {
  const auto [sender, from, to] = fresh.flow;
  const auto count = fresh.count;
  if (count == 0)
    return;
  if (to == ping_port) {
    if (from > kernel::probe_port)
      node_.counters.add_pings(count, replies.answer_pings(from, count));
    return;
  }
  if (receiver_.congested_ports().contains(to))
    unheeded_bytes_ += fresh.records.size() + count * kernel::header_bytes;
  if (!inbox_.accept(epoch, std::move(fresh))) {
    node_.counters.add(counter::refusals_busy, count);
    node_.counters.add(discard::arrived_kernel_overrun, count);
  }
}

void kernel_intake::deliver() {
  while (auto batch = inbox_.next_batch())
    receiver_.send(
        batch->epoch, inbox_.oldest(batch->epoch).value_or(0),
        {.port = batch->port, .segments = std::move(batch->segments), .from_kernel = true});
}

void kernel_intake::on(delivery_verdict& verdict) {
  receiver_.note_holder(verdict);
  if (verdict.ending == intake::no_socket) {
    // A successor must not give these to a socket that has since had later ones.
    const auto epoch = inbox_.epoch_of(verdict.port);
    for (const auto& each : verdict.segments) {
      node_.counters.add(counter::refusals_no_socket, each.count);
      node_.journal->add(journal::finished{connection_, epoch, each.first, each.count,
                                           inbox_.oldest(epoch).value_or(0)});
    }
    node_.journal->commit();
  }
  inbox_.on_verdict(verdict.port, std::move(verdict.segments), verdict.accepted, verdict.ending);
}

bool kernel_intake::take_map_news() {
  if (receiver_.take_congestion_changes().empty() && unheeded_bytes_ < remind_after_bytes)
    return false;
  unheeded_bytes_ = 0;
  return true;
}

} // namespace rdsd
