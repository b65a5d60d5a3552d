#pragma once

#include "actors/handles.hpp"
#include "transport/protocol/delivery/datagram_source.hpp"
#include "transport/protocol/delivery/send_window.hpp"
#include "transport/protocol/wire/frames.hpp"

#include <memory>
#include <optional>
#include <vector>

/// Messages that move datagrams between sockets and connections. Include messages.hpp.
namespace rdsd {

/// Whether a socket that is bound to `source` can have this destination.
inline bool can_send(const endpoint& source, const endpoint& destination) {
  const auto& address = destination.address;
  return address.is_unicast() && address.is_v4() == source.address.is_v4() &&
         address.is_link_local() == (address.scope != 0);
}

/// Socket -> node, on a flow's first datagram.
struct route_wanted {
  socket_id sender{};
  flow_id flow{};
  endpoint source;
  endpoint destination;
  /// The socket's type of service, which is fixed before its first datagram.
  std::uint8_t tos = 0;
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
  /// Somebody has answered at the destination's address.
  bool is_met = false;
};

/// To the socket, once neither the connection nor a packet can read the flow any more.
struct route_lost {
  flow_id flow{};
  /// The connection is sound, and has sent none of what has no outcome yet.
  bool is_handed_back = false;
};

/// Socket -> connection.
struct flow_open {
  flow_name name;
  flow_id flow{};
  socket_actor socket;
  std::shared_ptr<const datagram_source> source;
  /// The client wants events, so the peer is dialed even while there is nothing to send.
  bool watches_peer = false;
  membership member;
};

/// Socket -> connection: the flow's socket has another membership.
struct flow_regraded {
  flow_name name;
  membership member;
  /// As in `standing_changed`.
  std::shared_ptr<void> waiting;
};

/// Node -> connection of an earlier daemon, once the flows of these are open.
struct runs_inherited {
  std::vector<inherited_run> runs;
};

/// Connection -> socket. Each of a socket's flows to the peer gets it.
struct peer_news {
  flow_id flow{};
  bool down = false;
  /// The peer's new epoch, if it has lost its state.
  std::uint64_t restarted_as = 0;
};

/// Node -> connection: tell the peer.
struct port_closed {
  closed_frame content;
};

/// Connection or node -> sending socket.
struct destination_closed {
  endpoint destination;
  std::uint32_t unread = 0;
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
  surrender why;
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
  /// Set by the connection. A kernel cannot be told to send them again, so they get more room.
  bool from_kernel = false;
};

/// Connection -> socket: put `verdict->segments` into the channel.
struct delivery {
  connection_key key;
  connection_actor connection;
  /// For the journal: whose numbers these are, and the oldest that the peer may ask about again.
  std::uint64_t epoch = 0;
  std::uint64_t peer_epoch = 0;
  sequence peer_base = 0;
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
  ip_address destination_address;
  flow_name name;
  socket_actor sender;
  std::shared_ptr<const datagram_source> source;
  cursor start;
  std::uint32_t count = 0;
  rt::envelope<local_verdict> verdict;
  membership member;
};

/// To a connection, or to a socket of this node: a datagram from `service_port` to `port`.
struct node_answer {
  ip_address from;
  std::uint16_t port = 0;
  std::vector<std::byte> content;
};

/// To the node, from one who does not know which socket holds the port: pass this on.
struct port_lookup {
  endpoint destination;
  std::variant<delivery, local_offer> parcel;
};

} // namespace rdsd
