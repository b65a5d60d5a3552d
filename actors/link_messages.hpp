#pragma once

#include "actors/classes/messages.hpp"
#include "actors/handles.hpp"
#include "transport/protocol/links/link_path.hpp"
#include "transport/protocol/transport_kind.hpp"
#include "transport/protocol/wire/frames.hpp"
#include "transport/protocol/wire/hello.hpp"
#include "transport/protocol/wire/link_frames.hpp"
#include "transport/protocol/wire/packet.hpp"

#include <set>
#include <string>
#include <vector>

/// Messages about links. Include messages.hpp, which has the rest.
namespace rdsd {

// A *lane* is one stay of a connection on one link. Where a connection or its ack machine speaks of
// a link, the id is that of its lane, so that nothing from an earlier stay passes for the present.

/// Connection or ack machine -> link group -> link. Dropped if the lane has ended.
struct transmit {
  link_id link{};
  packet content;
  /// Set if the packet was made in a turn.
  rt::envelope<turn_over> turn;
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
  /// The key that the peer has proved to have.
  std::optional<key_id> key;
  /// The node's first key when the link was begun.
  std::optional<key_id> preferred_key;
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
  link_group_actor group;
  rt::envelope<link_closed> closed;
};

/// The peer has sent a sync. The link holds that and all after it until it is told where they go.
struct lane_opening {
  connection_tag tag{};
  connection_key key;
  /// All zero from a peer without link groups.
  lane_ticket ticket;
};

/// Link -> link group: what the peer has said that is for the group.
struct link_news {
  link_id link{};
  std::optional<roster_frame> roster;
  std::vector<drop_frame> drops;
  std::vector<lane_opening> openings;
};

/// Link group -> link: the frames of this opening go to this actor, or without one nowhere.
struct link_attach {
  lane_opening opening;
  connection_actor connection;
  link_id lane{};
};

/// Link group -> link: report once you have heard from the peer, and probe it unless you have
/// within `quiet`.
struct link_check {
  link_time::duration quiet{};
};

/// Link -> link group. There is a round trip if what was heard is the echo of a probe.
struct link_heard {
  link_id link{};
  std::optional<link_time::duration> round_trip;
};

/// Connection -> link group: it has waited for a tick, and the peer has settled nothing.
struct lane_stalled {
  link_id link{};
};

/// The receipt of a leave frame.
struct tag_freed {
  link_id link{};
  connection_tag tag{};
};

struct health_tick {};
struct idle_tick {};

/// To the node: interfaces, addresses or devices may have come or gone.
struct host_changed {};

/// Node -> link group.
struct rails_changed {
  std::vector<rail> rails;
  address_modes modes;
};

/// Link group -> node: the peer says that it has these addresses, in place of any that it said
/// before.
struct peer_rails {
  std::uint64_t node_id = 0;
  std::uint64_t incarnation = 0;
  std::vector<ip_address> addresses;
  /// Those of them that this node may dial.
  std::set<ip_address> dialable;
  /// The group's.
  std::size_t loop = 0;

  friend bool operator==(const peer_rails&, const peer_rails&) = default;
};

/// What an operator wants of the link with `number`, or of those that have `address` at one end.
struct link_order {
  /// Empty to probe them.
  std::optional<link_mode> mode;
  link_id number{};
  ip_address address;
};

struct link_close {
  failure cause;
};

struct handshake_overdue {};

/// Link group -> node: the peer opened a connection that the group has no actor for.
struct connection_wanted {
  connection_key key;
  link_actor link;
  std::uint64_t peer_incarnation = 0;
};

/// Node -> connection: your peer is reached through this group from now on.
struct join_group {
  link_group_actor group;
};

/// Connection -> link group. `enrolment` counts the times that it has enrolled.
struct enroll {
  connection_key key;
  connection_actor connection;
  std::uint64_t enrolment = 0;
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
  /// It was an rdsd that last answered at that address.
  bool was_native = false;
};

/// Link group -> connection: sync on this link, and forget any earlier one.
struct link_ready {
  std::uint64_t enrolment = 0;
  link_id link{};
  connection_tag tag{};
  link_path path;
  bool peer_has_partitions = false;
  /// Whom to ask for turns. Packets go through the group.
  link_actor link_handle;
};

/// Link group -> connection. `unreachable` once dialing has failed as well.
struct link_lost {
  std::uint64_t enrolment = 0;
  bool unreachable = false;
};

struct review_due {};

/// How many links a reset broke, or an order applied to.
struct reset_done {
  std::uint32_t links = 0;
};

/// To a link group: break the link of this lane, or with 0 all of them.
struct reset_link {
  link_id link{};
  failure cause;
  rt::envelope<reset_done> reply;
};

/// Node -> link group.
struct steer_links {
  link_order order;
  rt::envelope<reset_done> reply;
};

/// Node -> link group: close the links that the new settings do not allow, and keep to the rest.
struct follow_settings {
  rt::envelope<reset_done> reply;
};

/// Connection -> ack machine: the ack that the peer should have, and the way to it.
struct ack_owed {
  rt::actor_of<transmit> way;
  link_id link{};
  /// Empty in the kernel's dialect.
  std::optional<connection_tag> tag;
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
