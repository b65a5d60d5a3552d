// The node's events in C++: a thin layer over the rds_watch calls of <rdsd/rds.h>, which states
// their contract. SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <rdsd/error.hpp>
#include <rdsd/types.hpp>

#include <memory>
#include <optional>

namespace rds {

/// The most important first.
enum class priority : std::uint32_t {
  fatal = RDSD_PRIORITY_FATAL,
  urgent = RDSD_PRIORITY_URGENT,
  security = RDSD_PRIORITY_SECURITY,
  change = RDSD_PRIORITY_CHANGE,
  info = RDSD_PRIORITY_INFO,
};

/// Later releases add kinds.
enum class node_event_kind : std::uint32_t {
  missed = RDSD_NODE_MISSED,
  contact_lost = RDSD_NODE_CONTACT_LOST,
  contact_restored = RDSD_NODE_CONTACT_RESTORED,
  node_started = RDSD_NODE_STARTED,
  node_fault = RDSD_NODE_FAULT,
  device_lost = RDSD_NODE_DEVICE_LOST,
  memory_low = RDSD_NODE_MEMORY_LOW,
  pool_low = RDSD_NODE_POOL_LOW,
  peer_up = RDSD_NODE_PEER_UP,
  peer_down = RDSD_NODE_PEER_DOWN,
  peer_restarted = RDSD_NODE_PEER_RESTARTED,
  rail_up = RDSD_NODE_RAIL_UP,
  rail_down = RDSD_NODE_RAIL_DOWN,
  link_up = RDSD_NODE_LINK_UP,
  link_lost = RDSD_NODE_LINK_LOST,
  link_closed = RDSD_NODE_LINK_CLOSED,
  redundancy_changed = RDSD_NODE_REDUNDANCY_CHANGED,
  key_violation = RDSD_NODE_KEY_VIOLATION,
  address_violation = RDSD_NODE_ADDRESS_VIOLATION,
  management_key_violation = RDSD_NODE_MANAGEMENT_KEY_VIOLATION,
  partition_violation = RDSD_NODE_PARTITION_VIOLATION,
  protocol_violation = RDSD_NODE_PROTOCOL_VIOLATION,
  configuration_changed = RDSD_NODE_CONFIGURATION_CHANGED,
  reload_refused = RDSD_NODE_RELOAD_REFUSED,
  socket_dropped = RDSD_NODE_SOCKET_DROPPED,
  port_congested = RDSD_NODE_PORT_CONGESTED,
  port_cleared = RDSD_NODE_PORT_CLEARED,
  credit_stall = RDSD_NODE_CREDIT_STALL,
  peer_unreachable = RDSD_NODE_PEER_UNREACHABLE,
  peer_idle = RDSD_NODE_PEER_IDLE,
};

inline std::string_view name_of(priority rank) noexcept {
  return rds_priority_name(static_cast<std::uint32_t>(rank));
}

inline std::string_view name_of(node_event_kind kind) noexcept {
  return rds_node_event_name(static_cast<std::uint32_t>(kind));
}

enum class link_transport : std::uint32_t { none = 0, tcp = RDSD_OVER_TCP, rdma = RDSD_OVER_RDMA };

/// As `rds_node_event`.
struct node_event {
  using time_point = std::chrono::sys_time<std::chrono::microseconds>;

  std::uint64_t id = 0;
  node_event_kind kind{};
  rds::priority priority{};
  std::uint64_t count = 0;
  time_point first_time;
  time_point time;
  std::chrono::microseconds duration{};
  std::chrono::microseconds longest{};
  std::optional<uid_t> uid;
  pid_t pid = 0;
  std::optional<std::uint16_t> partition;
  link_transport transport{};
  std::optional<endpoint> local;
  std::optional<endpoint> remote;
  std::string text;
};

/// Owns one subscription to the node's events. Threads may share it.
class watch {
public:
  enum class start { now, with_history };

  explicit watch(priority least = priority::info, start from = start::now)
      : watch_(rds_watch_open(static_cast<std::uint32_t>(least),
                              from == start::now ? 0 : RDSD_WATCH_HISTORY)) {
    if (!watch_)
      detail::throw_last_error();
  }

  /// For `poll` and `epoll`: call `try_next` when it is readable. -1 once moved from.
  int fd() const noexcept { return rds_watch_fd(watch_.get()); }

  /// Each throws EINTR on a signal.
  node_event next() { return next(forever).value(); }
  std::optional<node_event> try_next() { return next(std::chrono::seconds{0}); }
  std::optional<node_event> next(timeout limit) {
    rds_node_event found;
    if (rds_watch_next(watch_.get(), &found, limit.milliseconds()) == 0)
      return translated(found);
    if (errno != EAGAIN && errno != ETIMEDOUT)
      detail::throw_last_error();
    return std::nullopt;
  }

private:
  struct closer {
    void operator()(rds_watch* open) const noexcept { rds_watch_close(open); }
  };

  static std::optional<endpoint> translated(const rds_place& place) {
    if (place.any.sa_family == AF_UNSPEC)
      return std::nullopt;
    return endpoint{&place.any, sizeof place};
  }

  static node_event translated(const rds_node_event& found) {
    using std::chrono::microseconds;
    return {found.id,
            node_event_kind{found.kind},
            priority{found.priority},
            found.count,
            node_event::time_point{microseconds{found.first_time_us}},
            node_event::time_point{microseconds{found.time_us}},
            microseconds{found.duration_us},
            microseconds{found.longest_us},
            found.uid < 0 ? std::nullopt : std::optional{static_cast<uid_t>(found.uid)},
            found.pid,
            found.partition < 0 ? std::nullopt
                                : std::optional{static_cast<std::uint16_t>(found.partition)},
            link_transport{found.transport},
            translated(found.local),
            translated(found.remote),
            found.text};
  }

  std::unique_ptr<rds_watch, closer> watch_;
};

} // namespace rds
