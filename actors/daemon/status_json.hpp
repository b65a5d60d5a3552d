#pragma once

#include "actors/counters.hpp"
#include "actors/settings.hpp"
#include "actors/status.hpp"

namespace rdsd {

struct node_identity {
  std::uint64_t node_id = 0;
  std::uint64_t incarnation = 0;
  std::string rdma_unavailable;
  std::uint64_t starts = 0;
  std::vector<int> keepers;
};

/// What one loop has counted.
struct loop_status {
  const counter_set* counters = nullptr;
  std::uint64_t actor_messages = 0;
  std::uint64_t messages_between_loops = 0;
};

/// The document that `rdsctl status --json` prints.
std::string to_json(node_status status, const node_identity& identity,
                    const node_settings& settings, const std::vector<loop_status>& loops);

} // namespace rdsd
