#pragma once

#include "actors/handles.hpp"
#include "transport/protocol/datagram_source.hpp"
#include "transport/protocol/frames.hpp"

#include <memory>
#include <optional>
#include <vector>

/// Messages that move datagrams between sockets and connections. Include messages.hpp.
namespace rdsd {

/// Socket -> node, on a flow's first datagram.
struct route_wanted {
  socket_id sender{};
  flow_id flow{};
  endpoint source;
  endpoint destination;
};

/// Socket -> node: the flow is over, and whoever waits behind it may start.
struct route_released {
  socket_id sender{};
  flow_id flow{};
  endpoint destination;
};

/// Node -> socket, once no earlier owner of the source port has anything left for the destination.
struct route_granted {
  flow_id flow{};
  /// The source address, which a socket on the wildcard did not know.
  ip_address source;
  /// Empty if the destination is on this node.
  connection_actor connection;
  /// Set if there is no route: the outcome of the datagrams that are waiting.
  std::optional<outcome> refusal;
};

/// To the socket, once neither the connection nor a packet can read the flow any more.
struct route_lost {
  flow_id flow{};
};

/// Socket -> connection.
struct flow_open {
  flow_name name;
  flow_id flow{};
  socket_actor socket;
  std::shared_ptr<const datagram_source> source;
};

/// Socket -> connection: the flow's datagrams now reach up to index `end`.
struct flow_offer {
  flow_name name;
  /// Where they start, if all earlier ones have their outcome.
  std::optional<cursor> start;
  std::uint32_t end = 0;
  /// The sender is waiting for acks.
  bool hurry = false;
};

/// Socket -> connection: give up on all that lies before `end`, offered yet or not.
struct flow_cancel {
  flow_name name;
  /// As in an offer.
  std::optional<cursor> start;
  cursor end;
};

/// Socket -> connection: drop whatever is left of the flow, and report no more.
struct flow_end {
  flow_name name;
  flow_id flow{};
};

/// Connection -> socket. Without a settlement, the flow's queue turned out to be corrupt.
struct flow_report {
  flow_id flow{};
  std::optional<settlement> settled;
};

/// Connection or local receiver -> sending socket.
struct flow_congestion {
  flow_id flow{};
  bool congested = false;
};

/// Socket -> connection: the answer to a `delivery`, whose segments it brings back.
struct delivery_verdict {
  std::uint16_t port = 0;
  std::vector<segment> segments;
  std::uint64_t accepted = 0;
  intake ending = intake::closed;
  /// If set, a `port_cleared` follows some time.
  bool congested = false;
  socket_actor socket;
};

/// Connection -> socket: put `verdict->segments` into the channel.
struct delivery {
  connection_key key;
  connection_actor connection;
  rt::envelope<delivery_verdict> verdict;
};

/// Socket -> connection.
struct port_cleared {
  std::uint16_t port = 0;
};

/// Receiving socket -> sending socket: the answer to a `local_offer`.
struct local_verdict {
  flow_id flow{};
  settlement accepted;
  intake ending = intake::closed;
  /// If set, a `flow_congestion` that clears it follows some time.
  bool congested = false;
  socket_actor socket;
};

/// Sending socket -> receiving socket on the same node: copy these out of my channel.
struct local_offer {
  ip_address source_address;
  flow_name name;
  socket_actor sender;
  std::shared_ptr<const datagram_source> source;
  cursor start;
  std::uint32_t count = 0;
  rt::envelope<local_verdict> verdict;
};

/// To the node, from one who does not know which socket holds the port: pass this on.
struct port_lookup {
  endpoint destination;
  std::variant<delivery, local_offer> parcel;
};

} // namespace rdsd
