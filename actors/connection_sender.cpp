#include "actors/connection_sender.hpp"

namespace rdsd {

void connection_sender::open(flow_open& message) {
  window_.open(message.name, message.flow, std::move(message.source));
  if (window_.congested_ports().contains(message.name.destination_port))
    rt::tell(message.socket, flow_congestion{message.flow, true});
  senders_[message.name] = {message.flow, std::move(message.socket)};
}

void connection_sender::end(const flow_end& message) {
  if (const auto found = senders_.find(message.name);
      found != senders_.end() && found->second.flow == message.flow) {
    senders_.erase(found);
    window_.close(message.name);
  }
}

void connection_sender::set_congested(std::uint16_t port, bool congested) {
  if (window_.set_congested(port, congested))
    for (const auto& [name, each] : senders_)
      if (name.destination_port == port)
        rt::tell(each.socket, flow_congestion{each.flow, congested});
}

void connection_sender::replace_congested(const std::vector<std::uint16_t>& ports) {
  const std::set<std::uint16_t> now{ports.begin(), ports.end()};
  for (const auto port : std::set{window_.congested_ports()})
    set_congested(port, now.contains(port));
  for (const auto port : now)
    set_congested(port, true);
}

bool connection_sender::report_outcomes() {
  auto& outcomes = window_.outcomes();
  for (; !outcomes.empty(); outcomes.pop_front()) {
    const auto& next = outcomes.front();
    if (!borrowing_.empty() && *borrowing_.begin() <= next.packet_number)
      break;
    if (const auto found = senders_.find(next.name);
        found != senders_.end() && found->second.flow == next.flow)
      rt::tell(found->second.socket, flow_report{next.flow, next.settled});
  }
  if (outcomes.empty())
    return false;
  // An ack for part of a packet is usual, and the rest of that packet is about to leave.
  const auto& newest = outcomes.back().settled;
  if (outcomes.size() == 1 && newest && newest->result == outcome::acknowledged)
    return false;
  const auto latest = *borrowing_.rbegin();
  return std::exchange(recalled_, latest) != latest;
}

} // namespace rdsd
