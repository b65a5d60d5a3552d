#pragma once

#include "actors/daemon/status_sums.hpp"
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

/// The document that `rdsctl status --json` prints. A brief one has only the busiest sockets, and
/// no connections.
std::string to_json(node_status status, const node_identity& identity,
                    const node_settings& settings, const std::vector<loop_status>& loops,
                    bool is_brief);

} // namespace rdsd
