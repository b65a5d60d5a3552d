#include "actors/connection/connection_receiver.hpp"

#include "transport/journal/log.hpp"

namespace rdsd {

void connection_receiver::inherit() {
  const auto& known = node_.journal->state().connections.at(epoch_);
  peer_epoch_ = known.peer_epoch;
  meetings_ = known.meetings;
  for (const auto& [first, range] : known.received)
    window_.recall(first, range.count, range.refusal());
}

void connection_receiver::note_contact() {
  if (meetings_ == 0)
    node_.journal_everywhere(journal::peer_met{epoch_, peer_epoch_, ++meetings_});
}

void connection_receiver::meet(std::uint64_t peer_epoch, sequence base) {
  peer_epoch_ = peer_epoch;
  node_.journal_everywhere(journal::peer_met{epoch_, peer_epoch, ++meetings_});
  window_.restart(base);
}

void connection_receiver::deliver(send_window& replies) {
  while (auto batch = window_.next_batch()) {
    const auto port = batch->port;
    if (port == ping_port) {
      write_journal(batch->segments, false);
      for (const auto& pings : batch->segments)
        if (pings.flow.source_port != ping_port)
          node_.counters.add_pings(pings.count,
                                   replies.answer_pings(pings.flow.source_port, pings.count));
      window_.on_verdict(std::move(*batch), UINT64_MAX, intake::complete);
      continue;
    }
    send(peer_epoch_, window_.confirmed(), {port, std::move(batch->segments)});
  }
}

void connection_receiver::send(std::uint64_t peer_epoch, sequence peer_base,
                               delivery_verdict batch) {
  const auto port = batch.port;
  delivery parcel{key_,       self_.handle(), epoch_,
                  peer_epoch, peer_base,      {self_.handle(), std::move(batch)}};
  if (const auto known = holders_.find(port); known != holders_.end())
    rt::tell(known->second, std::move(parcel));
  else
    rt::tell(node_.node, port_lookup{{key_.local, port}, std::move(parcel)});
}

void connection_receiver::note_holder(delivery_verdict& verdict) {
  if (holders_.size() > max_known_holders)
    holders_.clear();
  if (verdict.socket)
    holders_[verdict.port] = std::move(verdict.socket);
  else
    holders_.erase(verdict.port);
  if (verdict.congested)
    set_congested(verdict.port, true);
}

void connection_receiver::on(delivery_verdict& verdict) {
  note_holder(verdict);
  // What a socket takes it writes down itself, together with its channel's new tail.
  if (verdict.ending == intake::no_socket && !window_.is_stale(verdict.port))
    write_journal(verdict.segments, true);
  window_.on_verdict({verdict.port, std::move(verdict.segments)}, verdict.accepted, verdict.ending);
}

void connection_receiver::set_congested(std::uint16_t port, bool congested) {
  if (congested ? congested_.insert(port).second : congested_.erase(port) != 0)
    changed_.insert(port);
}

void connection_receiver::note_closure(closed_frame closed) {
  if (closures_.size() < max_closures)
    closures_.push_back(std::move(closed));
}

void connection_receiver::write_journal(const std::vector<segment>& segments, bool refused) {
  for (const auto& each : segments)
    node_.journal->add(journal::finished{epoch_, peer_epoch_, each.first, each.count,
                                         window_.confirmed(), refused ? 1U : 0U});
  node_.journal->commit();
}

std::vector<congestion_frame> connection_receiver::take_congestion_changes() {
  std::vector<congestion_frame> changes;
  changes.reserve(changed_.size());
  for (const auto port : changed_)
    changes.push_back({port, congested_.contains(port)});
  changed_.clear();
  return changes;
}

} // namespace rdsd
