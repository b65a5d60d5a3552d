#pragma once

#include "cli/rdsctl/node_view.hpp"

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

/// What `rdsctl doctor` has found out, before any of it is judged.
namespace rdsd::cli::doctor {

inline constexpr std::uint64_t unlimited = UINT64_MAX;

/// The hard limits, since a daemon raises its own to those.
struct process_limits {
  std::uint64_t descriptors = unlimited;
  /// Unlimited too for a process that is exempt.
  std::uint64_t locked_bytes = unlimited;
  /// Empty if this user may not look.
  std::optional<std::uint64_t> open_descriptors;
};

struct rdma_port {
  std::string device;
  std::string number;
  /// As the kernel has it, such as "ACTIVE".
  std::string state;
  /// "InfiniBand" or "Ethernet".
  std::string link_layer;
  /// Empty and 0 if it has no network interface.
  std::string interface;
  std::uint64_t mtu = 0;
};

struct host_facts {
  std::vector<rdma_port> rdma_ports;
  bool has_connection_manager = false;
  /// The files in /dev/infiniband that this user cannot open.
  std::vector<std::string> closed_devices;
  /// Those of rds_tcp and rds_rdma that are loaded.
  std::vector<std::string> kernel_modules;
  /// Whether anything listens on RDS's TCP port. It is only looked up if no daemon runs.
  bool is_port_taken = false;
};

struct key_file_facts {
  bool exists = false;
  unsigned mode = 0;
  bool is_daemons_or_roots = false;
};

struct host_attempt {
  /// As it was given, and as it was resolved if it could be.
  std::string name;
  std::string address;
  /// Without a daemon, only a TCP connection can be tried.
  bool was_pinged = false;
  std::optional<std::chrono::microseconds> round_trip;
  std::string error;
};

enum class presence : std::uint8_t {
  answers,
  absent,
  /// A keeper holds its sockets.
  away,
  silent,
  /// It answered with an error, or may not be connected to.
  refuses,
};

struct facts {
  std::string tool_version;
  presence daemon = presence::absent;
  std::string daemon_error;
  /// Set if the daemon answers.
  std::optional<node_view> node;
  /// The daemon's, or without one those that it would inherit from here. Empty if unreadable.
  std::optional<process_limits> limits;
  std::optional<key_file_facts> key_file;
  host_facts host;
  std::vector<host_attempt> attempts;

  bool has_no_daemon() const { return daemon == presence::absent || daemon == presence::away; }
};

} // namespace rdsd::cli::doctor
