#pragma once

#include "actors/counters.hpp"
#include "actors/status.hpp"

#include <array>
#include <vector>

/// What status and metrics work out from the parts that actors give.
namespace rdsd {

/// What one loop has counted.
struct loop_status {
  const counter_set* counters = nullptr;
  std::uint64_t actor_messages = 0;
  std::uint64_t messages_between_loops = 0;
};

/// What all loops have counted.
struct node_counts {
  std::array<std::uint64_t, counter_names.size()> counters{};
  std::array<std::uint64_t, discard_names.size()> discards{};
  std::uint64_t actor_messages = 0;
  std::uint64_t messages_between_loops = 0;
};

node_counts sum_of(const std::vector<loop_status>& loops);

struct socket_sums {
  std::uint64_t open = 0;
  std::uint64_t lingering = 0;
  std::uint64_t congested = 0;
  std::uint64_t unacknowledged_datagrams = 0;
  link_time::duration oldest_unacknowledged{};
  std::uint64_t unread_datagrams = 0;
  std::uint64_t unread_bytes = 0;
  std::uint64_t memory_bytes = 0;
};

socket_sums sum_of(const std::vector<socket_status>& sockets);

/// Fills in what peers and links have from their connections.
void add_up_connections(node_status& status);

/// Leaves the `most` sockets that hold the most up, and none that hold nothing.
void keep_busiest(std::vector<socket_status>& sockets, std::size_t most);

} // namespace rdsd
