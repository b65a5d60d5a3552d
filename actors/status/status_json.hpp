#pragma once

#include "actors/settings.hpp"
#include "actors/status.hpp"
#include "actors/status/status_sums.hpp"

#include <nlohmann/json_fwd.hpp>

namespace rdsd {
namespace management {
class counter_baselines;
}

struct node_identity {
  std::uint64_t node_id = 0;
  std::uint64_t incarnation = 0;
  std::string rdma_unavailable;
  std::uint64_t starts = 0;
  std::vector<int> keepers;
};

/// The status, with its counters as they have run since the daemon's start. A brief one has only
/// the busiest sockets, and no connections.
nlohmann::ordered_json status_document(node_status status, const node_identity& identity,
                                       const node_settings& settings,
                                       const std::vector<loop_status>& loops, bool is_brief);

/// What `rdsctl status --json` prints: the same, less what has been `cleared`, unless that is null.
std::string to_json(node_status status, const node_identity& identity,
                    const node_settings& settings, const std::vector<loop_status>& loops,
                    bool is_brief, const management::counter_baselines* cleared);

} // namespace rdsd
