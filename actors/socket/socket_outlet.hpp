#pragma once

#include "actors/node/inheritance.hpp"
#include "actors/node_context.hpp"
#include "actors/partitions/gate.hpp"
#include "actors/runtime/self.hpp"
#include "actors/socket/channel_source.hpp"
#include "api/channel/node/send_reader.hpp"
#include "transport/protocol/delivery/backlog_clock.hpp"

namespace rdsd {

/// The part of a socket actor that gets each flow in its channel a route, offers the flow's
/// datagrams to a connection or to a local socket, and writes their outcomes back.
/// Any failure that it returns means that the channel is corrupt.
class socket_outlet {
public:
  using pong_taker = std::function<result<>(const ip_address& from, std::uint32_t count)>;

  socket_outlet(rt::self<socket_actor> self, node_context& node,
                std::shared_ptr<channel::mapping> memory, socket_id id, const user_account& account,
                partition_gate& gate, pong_taker take_pongs, socket_inheritance* inherited);
  socket_outlet(const socket_outlet&) = delete;
  socket_outlet& operator=(const socket_outlet&) = delete;
  ~socket_outlet();

  channel::send_reader& queue() { return reader_; }
  void bind(const endpoint& where) { bound_ = where; }

  /// For a socket that an earlier daemon served: sets its flows going again.
  result<> resume();
  std::vector<flow_status> describe_flows();
  /// The age of the oldest datagram without an outcome, in any flow.
  rt::clock::duration longest_wait();
  std::vector<datagram_status> list_datagrams(std::uint32_t most);

  /// Looks which class new flows would be in. Returns whether any flow is in another, in which case
  /// `advance_all` starts to move those.
  bool follow_class();
  result<> advance_all();

  /// Acts on what the client has done. With `hurry`, asks for prompt acks of all that is out.
  result<> collect(bool hurry);
  /// The client has gone: takes its last datagrams, and gives each route up once it is idle.
  result<> close();

  result<> on(route_granted& message);
  result<> on(route_lost& message);
  result<> on(flow_drained& message);
  result<> on(flow_report& message);
  result<> on(flow_congestion& message);
  result<> on(local_verdict& message);
  result<> on(deadline_passed& message);
  void tell_of_peer(const peer_news& news);
  /// The socket's membership may have changed.
  result<> regrade(const std::shared_ptr<void>& waiting);

private:
  enum class stage : std::uint8_t { unrouted, routing, remote, local };

  /// A flow changes class by ending its route once nothing of it is under way.
  enum class departure : std::uint8_t { none, draining, drained };

  struct route {
    stage now = stage::unrouted;
    flow_id id{};
    /// The node keeps our place in line for this destination, even while we are unrouted.
    std::optional<endpoint> claimed;
    ip_address source_address;
    connection_actor connection;
    /// The index up to which the connection, or the local offer that is out, has the flow.
    std::uint32_t offered = 0;
    socket_actor receiver;
    bool offer_is_out = false;
    bool congested = false;
    /// Somebody has answered at the address.
    bool is_met = false;
    /// The index up to which the connection has been told to give up.
    std::optional<std::uint32_t> given_up;
    /// What `class_` was when the route was asked for.
    std::uint16_t traffic_class = 0;
    departure leaving = departure::none;
  };

  /// What the client was last told of a peer's address.
  struct peer_view {
    std::optional<bool> down;
    std::uint64_t epoch = 0;
  };

  route* find(flow_id id);
  flow_name name_of(const route& way) const;
  result<> take_changes(bool thorough);
  result<> advance(std::uint32_t slot);
  /// It changes whenever classes would give a new flow another connection.
  std::uint16_t wanted_class() const;
  result<> change_class(std::uint32_t slot);
  bool keeps_idle(const route& way) const;
  std::optional<std::pair<cursor, surrender>> due_surrender(std::uint32_t slot);
  result<> ask_for_route(std::uint32_t slot);
  void offer_remotely(std::uint32_t slot, bool hurry);
  result<> offer_locally(std::uint32_t slot);
  result<> answer_pings(std::uint32_t slot);
  result<> settle(std::uint32_t slot, const settlement& settled);
  void release(std::uint32_t slot);

  rt::self<socket_actor> self_;
  node_context& node_;
  std::shared_ptr<channel::mapping> memory_;
  socket_id id_;
  const user_account& account_;
  partition_gate& gate_;
  pong_taker take_pongs_;
  channel::send_reader reader_;
  std::shared_ptr<const channel_source> local_source_;
  std::optional<endpoint> bound_;
  std::vector<route> routes_;
  /// One for each route. A flow may wait through several.
  std::vector<backlog_clock> ages_{routes_.size()};
  std::vector<channel::flow_change> changes_;
  /// Inherited routes have serial 1.
  std::uint64_t routes_made_ = 1;
  std::map<ip_address, peer_view> peers_;
  rt::timer deadline_timer_;
  send_terms::time_point next_deadline_ = send_terms{}.deadline;
  bool closed_ = false;
  std::uint16_t class_ = 0;
};

} // namespace rdsd
