#pragma once

#include "actors/events/spells.hpp"
#include "actors/node_context.hpp"
#include "actors/partitions/gate.hpp"
#include "actors/socket/client_line.hpp"
#include "actors/socket/socket_memory.hpp"
#include "api/channel/node/arrival_signal.hpp"
#include "api/channel/node/receive_writer.hpp"
#include "transport/journal/records.hpp"

#include <set>

namespace rdsd {

/// The part of a socket actor that puts datagrams into its channel, and pushes back on those who
/// send too many. Call `refresh` before each of the calls that do so.
class socket_inlet {
public:
  socket_inlet(node_context& node, const channel::mapping& memory, client_line& line, socket_id id,
               socket_memory& charges, partition_gate& gate)
      : node_(node), id_(id), gate_(gate), state_(memory.state()),
        writer_(memory, std::bind_front(&socket_memory::admit, &charges)),
        signal_(memory.state().receive, [&line] { line.signal_readable(); }),
        token_timer_(*node.home, [this] { signal_.catch_up(); }),
        stall_timer_(*node.home, [this] { try_again(); }) {}

  /// For a socket that an earlier daemon served, and whose channel had this tail.
  result<> take_over(std::uint32_t tail);
  std::vector<ip_address> held_senders() const;

  /// Finds out how far the client has read, and releases senders if that is far enough.
  result<> refresh();
  const channel::receive_writer& queue() const { return writer_; }
  /// As those of `receive_writer`.
  std::optional<std::uint32_t> trim() { return writer_.trim(); }
  void ring_when_read(bool wanted) { writer_.ring_when_read(wanted); }

  /// Makes the descriptor readable if `receive_side::has_news`.
  void show_news() { signal_.catch_up(); }

  /// These fill in the parcel's verdict and send it.
  void take(delivery& parcel, const socket_actor& self);
  void take(local_offer& parcel, const socket_actor& self, rt::clock::time_point now);
  /// Answers to this socket's pings to an address of its own node. What finds no room is dropped.
  void take_pongs(const ip_address& from, std::uint32_t count);
  void take(const node_answer& answer);

private:
  /// Commits what the caller has added to the journal together with the new tail, and only then
  /// lets the client see that.
  void publish(std::uint64_t count, journal::published source);
  channel::arrival_time arrival_time() const;
  void try_again();
  void release_senders();

  node_context& node_;
  socket_id id_;
  partition_gate& gate_;
  const channel::header& state_;
  std::set<ip_address> held_addresses_;
  channel::receive_writer writer_;
  channel::arrival_signal signal_;
  rt::timer token_timer_;
  rt::timer stall_timer_;
  bool counted_congestion_ = false;
  std::unique_ptr<port_spells> spells_;
  /// Who was told that the port is congested. Each hears that it has cleared when its entry goes,
  /// whether the port drains, closes or fails.
  std::map<connection_actor, rt::envelope<port_cleared>> held_connections_;
  std::map<std::pair<socket_id, flow_id>, rt::envelope<flow_congestion>> held_flows_;
};

} // namespace rdsd
