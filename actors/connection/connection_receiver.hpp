#pragma once

#include "actors/node_context.hpp"
#include "actors/runtime/self.hpp"
#include "transport/protocol/delivery/receive_window.hpp"
#include "transport/protocol/delivery/send_window.hpp"

namespace rdsd {

/// The part of a connection actor that faces the receiving sockets: it hands them what a receive
/// window lets through, and keeps track of which of their ports the peer must leave alone.
class connection_receiver {
public:
  connection_receiver(rt::self<connection_actor> self, node_context& node,
                      const connection_key& key, std::uint64_t epoch)
      : self_(self), node_(node), key_(key), epoch_(epoch) {}

  receive_window& window() { return window_; }
  const std::set<std::uint16_t>& congested_ports() const { return congested_; }

  /// Carries on from what the journal has of this connection.
  void inherit();
  /// The peer is about to learn our epoch, so a successor must keep the connection.
  void note_contact();
  /// The peer's numbers begin anew.
  void meet(std::uint64_t peer_epoch, sequence base);
  std::uint64_t peer_epoch() const { return peer_epoch_; }

  /// Starts every delivery that can start. Pings are answered through `replies`.
  void deliver(send_window& replies);
  void on(delivery_verdict& verdict);
  /// These two are for deliveries that do not come from the window.
  void send(std::uint64_t peer_epoch, sequence peer_base, delivery_verdict batch);
  void note_holder(delivery_verdict& verdict);
  void set_congested(std::uint16_t port, bool congested);

  /// What the peer has not been told.
  std::vector<congestion_frame> take_congestion_changes();
  std::vector<closed_frame> take_closures() { return std::exchange(closures_, {}); }
  void note_closure(closed_frame closed);

private:
  /// Past this, holders are looked up afresh, so that closed sockets do not pile up.
  static constexpr std::size_t max_known_holders = 1024;

  /// While there is no link, further ones are dropped.
  static constexpr std::size_t max_closures = 1024;

  void write_journal(const std::vector<segment>& segments, bool refused);

  rt::self<connection_actor> self_;
  node_context& node_;
  connection_key key_;
  std::uint64_t epoch_;
  std::uint64_t peer_epoch_ = 0;
  std::uint64_t meetings_ = 0;
  receive_window window_;
  std::vector<closed_frame> closures_;
  std::map<std::uint16_t, socket_actor> holders_;
  std::set<std::uint16_t> congested_;
  std::set<std::uint16_t> changed_;
};

} // namespace rdsd
