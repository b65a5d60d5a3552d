#pragma once

#include "actors/node_context.hpp"
#include "transport/protocol/delivery/send_window.hpp"

namespace rdsd {

/// Enough to keep a link busy. Few, so that what is offered meanwhile is packed together.
inline constexpr std::size_t max_packets_in_link = 3;

/// The part of a connection actor that faces the sending sockets: their flows go into a send
/// window, and its outcomes go back to them once no packet borrows from their channels.
class connection_sender {
public:
  connection_sender(node_context& node, std::uint64_t epoch) : node_(node), epoch_(epoch) {}

  send_window& window() { return window_; }

  void open(flow_open& message);
  void end(const flow_end& message);
  /// Has every socket ask for a new route, unless something is in flight.
  void hand_back_flows();
  /// `report_outcomes` answers it in time.
  void await_draining(flow_leaving message) { leaving_.push_back(std::move(message)); }
  void set_congested(std::uint16_t port, bool congested);
  void replace_congested(const std::vector<std::uint16_t>& ports);

  /// Tells every flow's socket.
  void announce(peer_news news);
  void announce(const closed_frame& closed, const ip_address& peer);
  bool has_watchers() const { return watchers_ != 0; }
  bool has_pinged_from(std::uint16_t port) const { return pingers_.contains(port); }

  /// Call it before anything that the window has made goes out, reports included.
  void write_journal();

  /// A packet with a number has been handed to a link and borrows payload, or has come back.
  void lend(std::uint64_t packet_number) { borrowing_.insert(packet_number); }
  void take_back(std::uint64_t packet_number) { borrowing_.erase(packet_number); }

  /// Reports what can be reported. Returns whether the link should give back what it borrowed,
  /// which it may otherwise keep for as long as the peer does not read.
  bool report_outcomes();

private:
  struct sender {
    flow_id flow{};
    socket_actor socket;
    bool watches_peer = false;
  };

  node_context& node_;
  std::uint64_t epoch_;
  send_window window_;
  std::size_t watchers_ = 0;
  std::map<flow_name, sender> senders_;
  /// The source port of each flow to the ping port.
  std::multiset<std::uint16_t> pingers_;
  std::set<std::uint64_t> borrowing_;
  std::vector<flow_leaving> leaving_;
  /// The newest packet that the link was asked to give back.
  std::uint64_t recalled_ = 0;
};

} // namespace rdsd
