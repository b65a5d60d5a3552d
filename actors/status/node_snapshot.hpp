#pragma once

#include "actors/status/status_sums.hpp"

namespace rdsd {

/// The status as an operator sees it. It refers to nothing of the node, so any thread may keep it.
struct node_snapshot {
  node_status status;
  node_counts counts;
  user_limits limits;
  std::uint64_t node_id = 0;
  std::uint64_t starts = 0;
  bool has_rdma = false;
};

} // namespace rdsd
