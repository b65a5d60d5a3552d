#include "actors/connection/connection_sender.hpp"

#include "actors/socket/channel_source.hpp"
#include "transport/journal/log.hpp"

namespace rdsd {

void connection_sender::open(flow_open& message) {
  window_.open(message.name, message.flow, std::move(message.source));
  window_.set_member(message.name, message.member);
  if (window_.congested_ports().contains(message.name.destination_port))
    rt::tell(message.socket, flow_congestion{message.flow, true});
  if (message.name.destination_port == ping_port && !senders_.contains(message.name))
    pingers_.insert(message.name.source_port);
  auto& entry = senders_[message.name];
  watchers_ -= entry.watches_peer ? 1 : 0;
  watchers_ += message.watches_peer ? 1 : 0;
  entry = {message.flow, message.socket, message.watches_peer};
}

void connection_sender::end(const flow_end& message) {
  if (const auto found = senders_.find(message.name);
      found != senders_.end() && found->second.flow == message.flow) {
    watchers_ -= found->second.watches_peer ? 1 : 0;
    senders_.erase(found);
    if (message.name.destination_port == ping_port)
      pingers_.erase(pingers_.find(message.name.source_port));
    window_.close(message.name);
  }
}

void connection_sender::hand_back_flows() {
  if (window_.base() <= window_.last_number() || !window_.outcomes().empty())
    return;
  for (const auto& [name, each] : std::map{senders_}) {
    rt::tell(each.socket, route_lost{each.flow, true});
    end({name, each.flow});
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

void connection_sender::announce(peer_news news) {
  for (const auto& [name, each] : senders_) {
    news.flow = each.flow;
    rt::tell(each.socket, news);
  }
}

void connection_sender::announce(const closed_frame& closed, const ip_address& peer) {
  std::map<socket_id, std::uint32_t> unread{closed.unread.begin(), closed.unread.end()};
  for (const auto& [name, each] : senders_)
    if (name.destination_port == closed.port && each.watches_peer)
      rt::tell(each.socket, destination_closed{{peer, closed.port}, unread[name.sender]});
}

void connection_sender::write_journal() {
  auto& journal = *node_.journal;
  for (const auto& [what, socket, flow, end, count, number, ending, member] : window_.changes()) {
    if (what == window_change::kind::numbered)
      journal.add(journal::numbered{epoch_, socket, number, slot_of(flow), end - count, count,
                                    member.bits()});
    else if (what == window_change::kind::rewound)
      journal.add(journal::rewound{epoch_, socket, number, slot_of(flow)});
    else
      journal.add(journal::concluded{socket, slot_of(flow), end, count, ending});
  }
  window_.changes().clear();
  journal.commit();
}

bool connection_sender::report_outcomes() {
  std::erase_if(leaving_, [this](const auto& each) { return window_.is_drained(each.name); });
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
