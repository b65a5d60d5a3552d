#pragma once

#include "actors/messages.hpp"
#include "transport/protocol/send_window.hpp"

namespace rdsd {

/// The part of a connection actor that faces the sending sockets: their flows go into a send
/// window, and its outcomes go back to them once no packet borrows from their channels.
class connection_sender {
public:
  send_window& window() { return window_; }

  void open(flow_open& message);
  void end(const flow_end& message);
  void set_congested(std::uint16_t port, bool congested);
  void replace_congested(const std::vector<std::uint16_t>& ports);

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
  };

  send_window window_;
  std::map<flow_name, sender> senders_;
  std::set<std::uint64_t> borrowing_;
  /// The newest packet that the link was asked to give back.
  std::uint64_t recalled_ = 0;
};

} // namespace rdsd
