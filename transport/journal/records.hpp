#pragma once

#include "api/base/service_name.hpp"
#include "transport/protocol/wire/frames.hpp"

#include <array>
#include <optional>
#include <variant>

/// What a node writes down so that its successor can go on where it stopped. Connections are named
/// by their epoch, and flows by their socket and slot. A record that names something unknown is
/// ignored.
namespace rdsd::journal {

struct node_started {
  std::uint64_t incarnation = 0;
  std::uint64_t starts = 0;
  /// 1 if the daemon has partitions, a key or an allow-list.
  std::uint64_t is_guarded = 0;
};

struct socket_opened {
  socket_id socket{};
  std::uint64_t cookie = 0;
  std::int32_t pid = 0;
  std::uint32_t user = 0;
};

struct socket_bound {
  socket_id socket{};
  endpoint where;
};

/// Its client has gone, and its port is free.
struct socket_released {
  socket_id socket{};
};

struct socket_gone {
  socket_id socket{};
};

/// The socket's channel holds this many datagrams, which its client may now see. The latest came
/// over a connection, or from a socket of this node that knew it by `address`.
struct published {
  socket_id socket{};
  std::uint64_t connection = 0;
  socket_id local_sender{};
  ip_address address;
  std::uint32_t tail = 0;
};

struct connection_opened {
  std::uint64_t connection = 0;
  connection_key key;
  sequence next_number = 1;
};

/// What was received under any earlier epoch of the peer no longer counts.
struct peer_met {
  std::uint64_t connection = 0;
  std::uint64_t peer_epoch = 0;
  /// Rises with each meeting, since one log may have heard of a later one than another.
  std::uint64_t meetings = 0;
};

struct connection_gone {
  std::uint64_t connection = 0;
};

/// These numbers of the peer were delivered or refused for good. It will not ask about any below
/// `peer_base` again. Other numbers left no trace, and can be dealt with afresh.
struct finished {
  std::uint64_t connection = 0;
  std::uint64_t peer_epoch = 0;
  sequence first = 0;
  std::uint64_t count = 0;
  sequence peer_base = 0;
  /// A `refusal_reason`, or 0.
  std::uint64_t refused = 0;

  std::optional<refusal_reason> refusal() const {
    if (refused == static_cast<std::uint64_t>(refusal_reason::partition))
      return refusal_reason::partition;
    return refused != 0 ? std::optional{refusal_reason::no_socket} : std::nullopt;
  }
};

/// A flow's datagrams from `index` on have the numbers from `first` on.
struct numbered {
  std::uint64_t connection = 0;
  socket_id socket{};
  sequence first = 0;
  std::uint32_t slot = 0;
  std::uint32_t index = 0;
  std::uint32_t count = 0;
  /// The bits of the `membership` that they leave with.
  std::uint16_t member = 0;
};

/// The flow's numbers were taken back, and `marker` was used to say so.
struct rewound {
  std::uint64_t connection = 0;
  socket_id socket{};
  sequence marker = 0;
  std::uint32_t slot = 0;
};

/// The `count` datagrams of a flow before index `end` have this outcome, and all earlier ones
/// theirs.
struct concluded {
  socket_id socket{};
  std::uint32_t slot = 0;
  std::uint32_t end = 0;
  std::uint32_t count = 0;
  outcome ending{};
};

/// The channel has the outcomes before index `end`.
struct applied {
  socket_id socket{};
  std::uint32_t slot = 0;
  std::uint32_t end = 0;
};

/// The connection's peer is a Linux kernel, or with `offset` 0 no longer is one.
struct kernel_met {
  std::uint64_t connection = 0;
  /// Rises with each change.
  std::uint64_t serial = 0;
  /// What our numbers are counted from on the wire.
  sequence offset = 0;
  /// A kernel numbers TCP and RDMA apart. These stand for `peer_epoch` in what came over each.
  std::array<std::uint64_t, 2> epochs{};
  /// The transport that our numbers are sent over.
  std::uint64_t bearer = 0;
};

/// The connection was made for this user's datagrams.
struct connection_charged {
  connection_key key;
  std::uint32_t user = 0;
};

/// The partition that the socket binds in, and who binds it. Only the first log has these two.
struct socket_admitted {
  socket_id socket{};
  std::uint32_t user = 0;
  std::uint16_t partition = 0;
  /// 1 if its program wants no more than that.
  std::uint16_t is_limited = 0;
};

/// The next of that process's groups, in rising order.
struct socket_groups {
  socket_id socket{};
  std::uint32_t count = 0;
  std::array<std::uint32_t, 13> groups{};
};

/// It is filled up with NULs.
using name_text = std::array<unsigned char, max_name_bytes + 1>;

/// The socket has this service name, until it is released. Only the first log has these.
struct name_registered {
  socket_id socket{};
  name_text name{};
  /// As `encode_registration` gives them.
  std::array<std::byte, max_registration_bytes> terms{};
};

struct name_dropped {
  socket_id socket{};
  name_text name{};
};

/// A record's place here and its layout are the journal's format: only append.
using record = std::variant<node_started, socket_opened, socket_bound, socket_released, socket_gone,
                            published, connection_opened, peer_met, connection_gone, finished,
                            numbered, rewound, concluded, applied, kernel_met, connection_charged,
                            socket_admitted, socket_groups, name_registered, name_dropped>;

} // namespace rdsd::journal
