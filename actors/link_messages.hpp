#pragma once

#include "actors/handles.hpp"
#include "transport/protocol/frames.hpp"
#include "transport/protocol/hello.hpp"
#include "transport/protocol/packet.hpp"
#include "transport/protocol/transport_kind.hpp"

#include <string>
#include <vector>

/// Messages about links. Include messages.hpp, which has the rest.
namespace rdsd {

/// Rises with each link of a node. 0 is no link.
enum class link_id : std::uint64_t {};

/// Connection or ack machine -> link group -> link. Dropped if `link` is no longer the one in use.
struct transmit {
  link_id link{};
  packet content;
};

/// A packet's receipt: the link has no further use for it. That does not mean that it arrived.
struct packet_sent {
  std::uint64_t packet_number = 0;
};

/// Connection -> link group -> link: stop reading from senders' channels; copy what still waits.
struct return_borrowed {};

/// Link -> connection.
struct frames_received {
  link_id link{};
  std::vector<frame> frames;
};

/// Why a link ended.
struct link_closed {
  link_id link{};
  failure cause;
};

/// To the group that dialed: the link was adopted by some group (code 0), or has ended.
struct dial_ended {
  link_id link{};
  failure cause;
};

/// A link on which the peer has said hello.
struct greeted_link {
  link_actor handle;
  link_id id{};
  transport_kind transport = transport_kind::tcp;
  bool dialed = false;
  hello theirs;
  /// The dialer's hello, whichever end that is.
  hello dialers;
  /// The transport's own two ends.
  endpoint local;
  endpoint remote;
};

/// Link -> node, which finds the link's group.
struct link_greeted {
  greeted_link link;
};

/// Node -> link group, which adopts or closes the link.
struct link_offered {
  greeted_link link;
};

/// Link group -> link: you are mine. An accepted link answers the hello only now.
struct link_adopt {
  rt::envelope<link_closed> closed;
};

/// Link group -> link: this connection's frames go to this actor.
struct link_attach {
  connection_key key;
  connection_actor connection;
};

struct link_close {
  failure cause;
};

struct handshake_overdue {};

/// Link -> node: the peer opened a connection that the link has no actor for.
struct connection_wanted {
  connection_key key;
  link_actor link;
  std::uint64_t peer_incarnation = 0;
};

/// Node -> connection: your peer is reached through this group from now on.
struct join_group {
  link_group_actor group;
};

/// Connection -> link group. `membership` tells one enrolment of a connection from the next.
struct enroll {
  connection_key key;
  connection_actor connection;
  std::uint64_t membership = 0;
};

/// Connection -> link group, on leaving it or failing.
struct withdraw {
  connection_key key;
  connection_actor connection;
};

/// Connection -> link group: whether it has anything to send, and so needs a link.
struct link_demand {
  connection_key key;
  bool wanted = false;
};

/// Link group -> connection: sync on this link, and forget any earlier one.
struct link_ready {
  std::uint64_t membership = 0;
  link_id link{};
  connection_tag tag{};
};

/// Link group -> connection. `unreachable` once dialing has failed as well.
struct link_lost {
  std::uint64_t membership = 0;
  bool unreachable = false;
};

struct redial {};

/// How many links a reset broke.
struct reset_done {
  std::uint32_t links = 0;
};

/// To a link group: break `link`, or with 0 whichever is in use.
struct reset_link {
  link_id link{};
  failure cause;
  rt::envelope<reset_done> reply;
};

/// Connection -> ack machine: the ack that the peer should have, and the way to it.
struct ack_owed {
  link_group_actor group;
  link_id link{};
  connection_tag tag{};
  ack_frame ack;
  /// Payload that was settled since the previous message.
  std::size_t new_bytes = 0;
  bool urgent = false;
};

/// Connection -> ack machine: a data packet took this ack along.
struct ack_carried {
  ack_frame ack;
};

struct ack_delay_over {};
struct ack_machine_ended {};
struct stall_check {};

struct connection_ended {
  connection_key key;
  std::uint64_t epoch = 0;
  connection_actor connection;
};

struct link_group_ended {
  link_group_actor group;
};

/// From an actor's owner: you are no longer needed.
struct retire {};

} // namespace rdsd
