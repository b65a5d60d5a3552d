#pragma once

#include "api/base/address.hpp"
#include "api/base/datagram.hpp"
#include "api/base/partition.hpp"
#include "transport/protocol/wire/block.hpp"

#include <variant>
#include <vector>

/// The frames of the native dialect, as values. docs/wire-format.md gives their bytes.
namespace rdsd {

/// Counts a connection's datagrams in one direction, from 1, without gaps.
using sequence = std::uint64_t;

/// Names a connection on one link, in one direction. The sender chooses it and says so in a sync.
enum class connection_tag : std::uint16_t {};

inline constexpr std::size_t frame_header_bytes = 8;
/// The most payload in one frame. A longer datagram travels as fragments of this size.
inline constexpr std::uint32_t fragment_bytes = 128U << 10;
/// A peer with `feature_classes` also takes shorter fragments, in multiples of this.
inline constexpr std::uint32_t fragment_step_bytes = 4096;
inline constexpr std::size_t max_frame_bytes = frame_header_bytes + 128 + fragment_bytes;
/// In a data frame each payload follows its length.
inline constexpr std::size_t length_prefix_bytes = 4;
inline constexpr std::size_t max_connections_per_peer = 1024;
/// A connection that moves takes a new tag, and its old one is not free at once.
inline constexpr std::size_t max_tags = 4 * max_connections_per_peer;

enum class frame_type : std::uint8_t {
  sync = 1,
  data = 2,
  fragment = 3,
  skip = 4,
  rewind = 5,
  ack = 6,
  refusal = 7,
  congestion = 8,
  closed = 9,
  // These are the link's own, in link_frames.hpp.
  open = 10,
  leave = 11,
  probe = 12,
  echo = 13,
  roster = 14,
  drop = 15,
};

constexpr bool is_link_frame(frame_type type) {
  return type >= frame_type::open && type <= frame_type::drop;
}

/// On a data or fragment frame: if these are refused for good, refuse the rest of their flow as
/// busy.
inline constexpr std::uint8_t frame_stops_flow = 1;
/// On a data or fragment frame: the body begins with its sender's membership, which is not the
/// default one. Only for a peer with `feature_partitions`.
inline constexpr std::uint8_t frame_has_membership = 2;

struct connection_key {
  ip_address local;
  ip_address remote;
  std::uint8_t traffic_class = 0;

  friend auto operator<=>(const connection_key&, const connection_key&) = default;
};

/// Whose datagrams these are, and for which port.
struct flow_name {
  socket_id sender{};
  std::uint16_t source_port = 0;
  std::uint16_t destination_port = 0;

  friend auto operator<=>(const flow_name&, const flow_name&) = default;
};

/// Opens a connection on a link. Each end sends one, and nothing else until it has the other's.
struct sync_frame {
  /// As the end that holds this value sees it.
  connection_key key;
  /// Random, and different whenever the sender has lost this connection's state.
  std::uint64_t epoch = 0;
  /// The receiver's epoch as far as the sender knows, else 0.
  std::uint64_t peer_epoch = 0;
  /// The sender's oldest unacknowledged number.
  sequence base = 1;
  /// The last number that it received under `peer_epoch`. It saves resending, and frees nothing.
  sequence received = 0;
  std::vector<std::uint16_t> congested_ports;
};

enum class segment_kind : std::uint8_t {
  datagrams,
  /// Numbers whose datagrams were withdrawn.
  skip,
  /// After a busy refusal: what follows of this flow starts again from the refused datagram.
  rewind,
  /// A datagram that the link had no room to reassemble. It never appears on the wire.
  dropped,
};

/// `count` consecutive numbers of one flow, as received.
struct segment {
  segment_kind kind = segment_kind::datagrams;
  sequence first = 0;
  std::uint32_t count = 0;
  flow_name flow;
  /// Exactly `count` pairs of length and payload, already checked. They lie in `owner`.
  byte_view records;
  block owner;
  bool stops_flow = false;
  membership member;
  /// Set by the socket that it was given to: partitions do not let it have these.
  bool is_foreign = false;

  std::size_t payload_bytes() const { return records.size() - (count * length_prefix_bytes); }
  /// Leaves out the first `skipped` numbers.
  void drop_front(std::uint32_t skipped);
};

struct ack_frame {
  /// Every number up to this one was delivered, skipped, or refused by an earlier frame.
  sequence acknowledged = 0;
  /// The sender's own oldest unacknowledged number, which confirms all refusals below it.
  sequence base = 0;
  /// Asks for an ack without delay once this number is settled.
  sequence wanted = 0;
};

enum class refusal_reason : std::uint8_t { no_socket = 1, busy = 2, partition = 3 };

/// These numbers were not delivered. It also acknowledges all before them.
struct refusal_frame {
  sequence first = 0;
  std::uint32_t count = 0;
  refusal_reason reason = refusal_reason::no_socket;

  friend bool operator==(const refusal_frame&, const refusal_frame&) = default;
};

struct congestion_frame {
  std::uint16_t port = 0;
  bool congested = false;

  friend bool operator==(const congestion_frame&, const congestion_frame&) = default;
};

/// The socket that had this port, and had received over this connection, is closed.
struct closed_frame {
  static constexpr std::size_t max_senders = 10000;

  std::uint16_t port = 0;
  /// How many datagrams it left unread, for each sender that has any.
  std::vector<std::pair<socket_id, std::uint32_t>> unread;
};

using frame =
    std::variant<segment, ack_frame, refusal_frame, congestion_frame, sync_frame, closed_frame>;

} // namespace rdsd
