#pragma once

#include "actors/status/status_sums.hpp"

#include <nlohmann/json_fwd.hpp>

namespace rdsd {

/// Fills in `status.classes`, and the class of each socket.
void add_up_classes(node_status& status, const class_table& table,
                    const std::vector<loop_status>& loops);

/// The `classes` of the status.
nlohmann::ordered_json classes_as_json(const std::vector<class_status>& classes);

} // namespace rdsd
