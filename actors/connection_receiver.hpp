#pragma once

#include "actors/node_context.hpp"
#include "actors/runtime/self.hpp"
#include "transport/protocol/receive_window.hpp"
#include "transport/protocol/send_window.hpp"

namespace rdsd {

/// The part of a connection actor that faces the receiving sockets: it hands them what a receive
/// window lets through, and keeps track of which of their ports the peer must leave alone.
class connection_receiver {
public:
  connection_receiver(rt::self<connection_actor> self, node_context& node,
                      const connection_key& key)
      : self_(self), node_(node), key_(key) {}

  receive_window& window() { return window_; }
  const std::set<std::uint16_t>& congested_ports() const { return congested_; }

  /// Starts every delivery that can start. Pings are answered through `replies`.
  void deliver(send_window& replies);
  void on(delivery_verdict& verdict);
  void set_congested(std::uint16_t port, bool congested);

  /// What the peer has not been told.
  std::vector<congestion_frame> take_congestion_changes();

private:
  /// Past this, holders are looked up afresh, so that closed sockets do not pile up.
  static constexpr std::size_t max_known_holders = 1024;

  rt::self<connection_actor> self_;
  node_context& node_;
  connection_key key_;
  receive_window window_;
  std::map<std::uint16_t, socket_actor> holders_;
  std::set<std::uint16_t> congested_;
  std::set<std::uint16_t> changed_;
};

} // namespace rdsd
