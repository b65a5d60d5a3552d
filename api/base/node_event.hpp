#pragma once

#include "api/base/address.hpp"

#include <chrono>
#include <span>

/// What a node tells its subscribers of. docs/events.md explains each kind.
namespace rdsd {

/// The numbers of these three are those of rds.h, and of the wire.
enum class event_priority : std::uint8_t { fatal, urgent, security, change, info };
inline constexpr std::size_t priority_count = 5;

enum class event_transport : std::uint8_t { none, tcp, rdma };

enum class node_event_kind : std::uint16_t {
  // A subscriber's own end says these three. They have no id.
  missed = 1,
  contact_lost = 2,
  contact_restored = 3,

  node_started = 4,
  node_fault = 5,
  device_lost = 6,
  memory_low = 7,
  pool_low = 8,
  peer_up = 9,
  peer_down = 10,
  peer_restarted = 11,
  rail_up = 12,
  rail_down = 13,
  link_up = 14,
  link_lost = 15,
  link_closed = 16,
  redundancy_changed = 17,
  key_violation = 18,
  address_violation = 19,
  management_key_violation = 20,
  partition_violation = 21,
  protocol_violation = 22,
  configuration_changed = 23,
  reload_refused = 24,
  socket_dropped = 25,
  port_congested = 26,
  port_cleared = 27,
  credit_stall = 28,
  peer_unreachable = 29,
  peer_idle = 30,
};

struct event_traits {
  node_event_kind kind{};
  /// It ends with a NUL.
  std::string_view name;
  event_priority priority = event_priority::info;
  /// Kinds that tell of one thing's changing state have the first of them here, and keep their
  /// order when they are merged.
  node_event_kind topic{};
  /// Whether the first one is latched.
  bool is_error = false;
  /// Whether every user may read it. Otherwise only operators may, and the event's `user`.
  bool is_public = false;
  /// For an event that is raised without a text.
  std::string_view text;
};

std::span<const event_traits> all_event_traits();
/// Those of a kind that this release lacks have the name "unknown".
const event_traits& traits_of(node_event_kind kind);
/// It ends with a NUL.
std::string_view to_string(event_priority priority);

inline constexpr std::size_t max_event_text_bytes = 240;

struct node_event {
  node_event_kind kind{};
  /// Each is all zero if it does not apply, and has port 0 where only an address is meant.
  endpoint local;
  endpoint remote;
  /// Whose socket it is about.
  std::optional<std::uint32_t> user;
  /// The sender's.
  std::optional<std::uint16_t> partition;
  /// How many times it has happened.
  std::uint64_t count = 1;
  std::string text;
  event_transport transport = event_transport::none;
  std::uint32_t pid = 0;
  /// For the end of congestion: how long all `count` spells took, and the longest did.
  std::chrono::microseconds duration{};
  std::chrono::microseconds longest{};

  // The node fills in the rest.

  std::uint64_t id = 0;
  event_priority priority = event_priority::info;
  /// Since 1970: when it first happened or began, and when it last happened.
  std::chrono::microseconds first_time{};
  std::chrono::microseconds time{};

  friend bool operator==(const node_event&, const node_event&) = default;
};

/// Since 1970.
std::chrono::microseconds wall_time();
/// As RFC 3339 has it, in UTC.
std::string utc_text(std::chrono::microseconds since_1970);

/// `text` as an event may have it: what is not printable ASCII becomes `?`, and the end is cut.
std::string as_event_text(std::string_view text);

} // namespace rdsd
