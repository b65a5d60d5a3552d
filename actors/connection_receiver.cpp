#include "actors/connection_receiver.hpp"

namespace rdsd {

void connection_receiver::deliver(send_window& replies) {
  while (auto batch = window_.next_batch()) {
    const auto port = batch->port;
    if (port == ping_port) {
      for (const auto& pings : batch->segments)
        if (pings.flow.source_port != ping_port)
          node_.counters.add(counter::pings_answered,
                             replies.answer_pings(pings.flow.source_port, pings.count));
      window_.on_verdict(std::move(*batch), UINT64_MAX, intake::complete);
      continue;
    }
    delivery parcel{key_, self_.handle(), {self_.handle(), {port, std::move(batch->segments)}}};
    if (const auto known = holders_.find(port); known != holders_.end())
      rt::tell(known->second, std::move(parcel));
    else
      rt::tell(node_.node, port_lookup{{key_.local, port}, std::move(parcel)});
  }
}

void connection_receiver::on(delivery_verdict& verdict) {
  if (holders_.size() > max_known_holders)
    holders_.clear();
  if (verdict.socket)
    holders_[verdict.port] = std::move(verdict.socket);
  else
    holders_.erase(verdict.port);
  if (verdict.congested)
    set_congested(verdict.port, true);
  window_.on_verdict({verdict.port, std::move(verdict.segments)}, verdict.accepted, verdict.ending);
}

void connection_receiver::set_congested(std::uint16_t port, bool congested) {
  if (congested ? congested_.insert(port).second : congested_.erase(port) != 0)
    changed_.insert(port);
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
