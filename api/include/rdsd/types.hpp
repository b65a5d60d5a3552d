// What the calls of <rdsd/socket.hpp> take and return. SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <rdsd/buffer.hpp>
#include <rdsd/endpoint.hpp>
#include <rdsd/rds.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace rds {

/// How long to wait: any duration, rounded up to milliseconds. A negative one is none at all, and
/// one of 24 days or more has no end.
class timeout {
public:
  template <class Rep, class Period>
  constexpr timeout(std::chrono::duration<Rep, Period> limit) {
    const std::chrono::duration<double, std::milli> exact = limit;
    if (exact >= std::chrono::hours{24 * 24})
      milliseconds_ = -1;
    else if (exact.count() > 0)
      milliseconds_ = std::chrono::ceil<std::chrono::duration<int, std::milli>>(exact).count();
  }

  /// As `poll` takes it: -1 for no end.
  constexpr int milliseconds() const noexcept { return milliseconds_; }

private:
  int milliseconds_ = 0;
};

inline constexpr timeout forever = std::chrono::hours::max();

/// What goes with a datagram: `cookie`, or `{cookie, 50ms}`.
struct send_options {
  constexpr send_options(std::uint64_t its_cookie = 0, timeout its_deadline = forever)
      : cookie(its_cookie), deadline(its_deadline) {}

  /// Comes back in the datagram's event.
  std::uint64_t cookie;
  /// After this long the datagram no longer leaves its node.
  timeout deadline;
};

/// One datagram of a batch to send.
struct outgoing {
  const_buffer payload;
  endpoint to;
  send_options options{};
};

enum class send_status {
  sent,
  /// The destination has used up its share of the send buffer.
  buffer_full,
  /// The receiver has too much unread.
  congested,
};

/// What a receiving call put into the buffer.
struct received {
  /// Bytes stored. 0 is an empty datagram, never the end.
  std::size_t size = 0;
  /// The length of the datagram as it was sent.
  std::size_t full_size = 0;
  endpoint from;
  /// The sending socket's `id()`, after `report_sender_ids()`; otherwise 0.
  std::uint64_t sender_id = 0;

  bool truncated() const noexcept { return size < full_size; }
};

/// A datagram that owns its payload.
struct datagram {
  std::string payload;
  endpoint from;
  std::uint64_t sender_id = 0;
};

/// Ignore values that you do not know, here and in `reason`: later releases add some.
enum class event_type : std::uint32_t {
  /// `count` more datagrams, up to the one with `cookie`, arrived.
  acknowledged = RDSD_EVENT_ACKNOWLEDGED,
  /// The datagram with `cookie` was not delivered and never will be.
  refused = RDSD_EVENT_REFUSED,
  /// The datagram with `cookie` is delivered once or not at all.
  in_doubt = RDSD_EVENT_IN_DOUBT,
  /// After a `try_send` that did not send, the destination takes datagrams again.
  writable = RDSD_EVENT_WRITABLE,
  /// An address that the socket has sent to answers, for the first time or after being down.
  peer_up = RDSD_EVENT_PEER_UP,
  /// Dialing it has failed. Datagrams wait.
  peer_down = RDSD_EVENT_PEER_DOWN,
  /// It has lost its state, and so its sockets.
  peer_restarted = RDSD_EVENT_PEER_RESTARTED,
  /// The destination's socket has closed, leaving `count` of this socket's datagrams unread.
  destination_closed = RDSD_EVENT_DESTINATION_CLOSED,
  /// Until the daemon is back, sends queue and nothing arrives.
  daemon_away = RDSD_EVENT_DAEMON_AWAY,
  daemon_back = RDSD_EVENT_DAEMON_BACK,
  /// `count` events from `peer_up` to `daemon_back` were dropped, since too many were unread.
  missed = RDSD_EVENT_MISSED,
};

enum class reason : std::uint32_t {
  none = RDSD_REASON_NONE,
  no_socket = RDSD_REASON_NO_SOCKET,
  cancelled = RDSD_REASON_CANCELLED,
  no_route = RDSD_REASON_NO_ROUTE,
  node_limit = RDSD_REASON_NODE_LIMIT,
  peer_restarted = RDSD_REASON_PEER_RESTARTED,
  node_fault = RDSD_REASON_NODE_FAULT,
  deadline = RDSD_REASON_DEADLINE,
  flow_stopped = RDSD_REASON_FLOW_STOPPED,
  user_limit = RDSD_REASON_USER_LIMIT,
  partition = RDSD_REASON_PARTITION,
};

/// A few words for people.
inline std::string_view describe(reason why) noexcept {
  return rds_reason_text(static_cast<std::uint32_t>(why));
}

struct event {
  event_type type{};
  rds::reason reason{};
  std::uint64_t cookie = 0;
  std::uint64_t count = 0;
  /// With port 0 for a peer, and the default value if the event has none.
  endpoint destination;
};

enum class member_level : std::uint32_t {
  /// The socket has no grant, or the operator has withdrawn that.
  none = RDSD_MEMBER_NONE,
  /// It may talk to full members.
  limited = RDSD_MEMBER_LIMITED,
  full = RDSD_MEMBER_FULL,
};

/// Where a socket stands.
struct membership {
  /// Empty if the node has no such partition.
  std::string name;
  std::uint32_t partition = 0;
  member_level level{};
};

/// For one destination, `congested`, `down` and `stopped` tell what holds it up.
using backlog = rds_backlog;

} // namespace rds
