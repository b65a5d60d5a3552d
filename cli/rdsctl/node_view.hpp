#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// The daemon's status as plain values. docs/tools.md says what each field means.
namespace rdsd::cli {

using amounts = std::map<std::string, std::uint64_t, std::less<>>;

/// 0 if it is not among them.
std::uint64_t amount_of(const amounts& all, std::string_view name);

struct traffic_view {
  std::uint64_t datagrams_sent = 0;
  std::uint64_t bytes_sent = 0;
  std::uint64_t datagrams_resent = 0;
  std::uint64_t datagrams_received = 0;
  std::uint64_t bytes_received = 0;
  std::uint64_t resets = 0;
};

struct backlog_view {
  std::uint64_t unacknowledged = 0;
  std::chrono::microseconds oldest{};
  std::uint64_t unread = 0;
  std::uint64_t unread_bytes = 0;
};

struct peer_view {
  std::vector<std::string> addresses;
  std::string state;
  std::string redundancy;
  std::string last_error;
  std::string version;
  traffic_view traffic;
  backlog_view backlog;
  std::uint64_t round_trips = 0;
  std::uint64_t round_trips_us = 0;

  std::string name() const { return addresses.empty() ? "" : addresses.front(); }
};

struct link_view {
  std::uint64_t id = 0;
  std::string rail;
  std::string peer;
  std::string transport;
  std::string state;
  std::string mode;
  std::string dialect;
  std::string security;
  std::string fallback_reason;
  std::string last_down_reason;
  std::string last_error;
  std::optional<std::chrono::microseconds> round_trip;
  traffic_view traffic;

  /// It has been up, is wanted, and is down. One that was never up is often not meant to be.
  bool is_lost() const { return state == "down" && mode == "enabled" && !last_down_reason.empty(); }
};

struct socket_view {
  /// `ADDR:PORT`, or empty.
  std::string name;
  std::uint64_t pid = 0;
  std::string state;
  bool congested = false;
  backlog_view backlog;
  /// Of the listed flow that has waited longest.
  std::string waits_for;
  std::string flow_state;
};

struct rail_view {
  std::string address;
  std::string state;
  std::string mode;
};

struct user_view {
  std::uint64_t uid = 0;
  amounts used;
};

struct node_view {
  std::string version;
  std::string socket;
  std::uint64_t pid = 0;
  /// It differs for each daemon, whose counters start from 0.
  std::string life;
  std::string reload_error;
  std::string transport;
  bool has_rdma = false;
  std::string why_no_rdma;
  std::uint64_t rdma_memory_bytes = 0;
  std::vector<std::string> keys;
  std::string key_file;
  bool requires_key = false;
  bool requires_encryption = false;
  /// Only those that have a limit.
  amounts user_limits;
  amounts counters;
  amounts discards;
  std::uint64_t socket_count = 0;
  std::uint64_t congested_ports = 0;
  backlog_view backlog;
  std::vector<rail_view> rails;
  std::vector<peer_view> peers;
  /// Up or down.
  std::vector<link_view> links;
  std::vector<socket_view> sockets;
  std::vector<user_view> users;
};

/// What a daemon of another release leaves out stays empty. Throws if `text` is not JSON.
node_view read_node_view(std::string_view text);

} // namespace rdsd::cli
