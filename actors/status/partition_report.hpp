#pragma once

#include "actors/status.hpp"

#include <nlohmann/json_fwd.hpp>

namespace rdsd {

/// Leaves only the partitions that `viewer` is granted, and says nothing of who else is.
void keep_granted(std::vector<partition_status>& partitions, const credentials& viewer);

/// The status document's `partitions`.
nlohmann::ordered_json describe_partitions(const std::vector<partition_status>& partitions);

} // namespace rdsd
