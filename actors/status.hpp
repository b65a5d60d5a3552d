#pragma once

#include "actors/classes/counters.hpp"
#include "actors/partitions/standing.hpp"
#include "actors/user_limits.hpp"
#include "api/base/address.hpp"
#include "api/base/datagram.hpp"
#include "api/base/service_name.hpp"
#include "transport/protocol/classes/class_table.hpp"
#include "transport/protocol/links/rails.hpp"
#include "transport/protocol/traffic_meter.hpp"
#include "transport/protocol/wire/frames.hpp"
#include "transport/protocol/wire/hello.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace rdsd {

struct flow_status {
  endpoint destination;
  std::uint64_t datagrams = 0;
  std::uint64_t bytes = 0;
  std::string_view state;
  link_time::duration oldest_unacknowledged{};
};

struct datagram_status {
  /// Where it goes, or where it came from.
  endpoint peer;
  /// It counts from 1: in its flow, or among all that the socket has received.
  std::uint32_t number = 0;
  std::uint32_t bytes = 0;
  /// For one that was sent: its connection may have transmitted it.
  bool is_offered = false;
};

struct socket_status {
  socket_id id{};
  std::optional<endpoint> bound;
  int pid = 0;
  bool lingering = false;
  bool congested = false;
  std::uint64_t send_buffer_bytes = 0;
  std::uint64_t receive_buffer_bytes = 0;
  std::uint64_t unacknowledged_datagrams = 0;
  std::uint64_t unread_datagrams = 0;
  std::uint64_t unread_bytes = 0;
  /// The addresses that its congestion holds back.
  std::vector<ip_address> held_senders;
  /// Some of those with datagrams outstanding.
  std::vector<flow_status> flows;
  user_id user = 0;
  std::uint64_t memory_bytes = 0;
  std::size_t loop = 0;
  bool compatible = false;
  /// Its default destination.
  std::optional<endpoint> connected;
  std::uint64_t inode = 0;
  /// What its client has set SO_RDS_TRANSPORT to.
  std::optional<transport_kind> transport;
  std::uint8_t tos = 0;
  std::uint8_t chosen_class = 0;
  /// See `add_up_classes`.
  std::string class_name = "default";
  /// The oldest of each, as far as the query asked for them.
  std::vector<datagram_status> unacknowledged;
  std::vector<datagram_status> unread;
  link_time::duration oldest_unacknowledged{};
  /// As in its `standing`.
  std::uint16_t partition = default_partition;
  std::string partition_name;
  member_level level = member_level::none;
};

/// What sockets have offered to connections, and has no outcome yet.
struct backlog_status {
  std::uint64_t unacknowledged_datagrams = 0;
  /// Those that have not been transmitted.
  std::uint64_t waiting_datagrams = 0;
  link_time::duration oldest_unacknowledged{};

  backlog_status& operator+=(const backlog_status& more) {
    unacknowledged_datagrams += more.unacknowledged_datagrams;
    waiting_datagrams += more.waiting_datagrams;
    oldest_unacknowledged = std::max(oldest_unacknowledged, more.oldest_unacknowledged);
    return *this;
  }
};

struct connection_status {
  connection_key key;
  bool up = false;
  sequence sent = 0;
  sequence acknowledged = 0;
  sequence received = 0;
  backlog_status backlog;
  std::size_t refusals_kept = 0;
  std::vector<std::uint16_t> congested_ports;
  std::size_t loop = 0;
  /// With another epoch, the counts have begun anew.
  std::uint64_t epoch = 0;
  traffic_counts traffic;
  std::map<link_path, traffic_counts> traffic_by_path;
  round_trip_histogram round_trips;
};

struct class_status {
  class_rule rule;
  std::array<std::uint64_t, class_counter_names.size()> counts{};
  std::uint64_t sockets = 0;
  std::uint64_t connections = 0;
  backlog_status backlog;

  std::uint64_t operator[](class_counter which) const {
    return counts.at(static_cast<std::size_t>(which));
  }
};

struct link_status {
  /// It stays the same when the link is redialed.
  std::uint64_t id = 0;
  link_path path;
  std::string_view state;
  link_mode mode = link_mode::enabled;
  std::string last_down_reason;
  /// Why it is still down.
  std::string last_error;
  std::uint64_t resets = 0;
  /// See `add_up_connections`.
  traffic_counts traffic;
  bool is_kernel = false;
  /// Of a kernel link's one connection.
  std::uint8_t traffic_class = 0;
  // The rest is for a link that is up.
  bool is_up = false;
  bool dialed = false;
  endpoint local;
  endpoint remote;
  /// The key that the peer has proved to have.
  std::optional<key_id> key;
  std::size_t connections = 0;
  /// Of the latest of `probes_answered`.
  std::optional<link_time::duration> round_trip;
  std::uint64_t probes_answered = 0;
  /// Why it is not an RDMA link, if that would have been preferred.
  std::string fallback_reason;
};

struct peer_status {
  std::vector<ip_address> addresses;
  std::uint64_t node_id = 0;
  std::uint64_t incarnation = 0;
  bool dialing = false;
  std::string last_error;
  redundancy level = redundancy::down;
  /// Those in use come first, and those that are down last.
  std::vector<link_status> links;
  /// With another group, the counts have begun anew.
  std::uint64_t group_id = 0;
  std::uint64_t resets = 0;
  round_trip_histogram probe_round_trips;
  release_number release{};
  /// These three: see `add_up_connections`.
  traffic_counts traffic;
  round_trip_histogram round_trips;
  backlog_status backlog;

  std::string_view state() const {
    if (level != redundancy::down)
      return "up";
    return dialing ? "dialing" : "idle";
  }
};

/// What the node actor knows of a socket that is open.
struct socket_facts {
  socket_id id{};
  user_id user = 0;
  int pid = 0;
  std::optional<endpoint> bound;
  /// It stays when `member` has lost its grant.
  std::uint16_t partition = default_partition;
  membership member;
  std::uint8_t traffic_class = 0;
  std::string class_name;
};

struct service_status {
  name_registration terms;
  socket_facts socket;
};

struct configuration_status {
  /// Empty if there is none.
  std::string file;
  /// It rises with each change of the settings.
  std::uint64_t generation = 1;
  /// Why the latest reload was refused, or empty.
  std::string last_error;
  /// The settings that `rdsctl set` overrides.
  std::vector<std::string_view> set;
};

struct events_status;

struct node_status {
  configuration_status configuration;
  std::shared_ptr<const events_status> events;
  std::vector<rail> rails;
  std::vector<socket_status> sockets;
  std::vector<service_status> services;
  std::vector<connection_status> connections;
  std::vector<peer_status> peers;
  /// What users hold through their sockets, and through their connections to the control socket.
  std::vector<user_status> users;
  std::vector<user_status> clients;
  std::vector<partition_status> partitions;
  /// See `add_up_classes`.
  std::vector<class_status> classes;
};

} // namespace rdsd
