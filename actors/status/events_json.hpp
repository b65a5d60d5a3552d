#pragma once

#include <nlohmann/json_fwd.hpp>

namespace rdsd {

struct events_status;

/// Adds `events`, `first_errors` and `congestion_log` to a status. A brief one has an empty log.
void add_event_sections(nlohmann::ordered_json& document, const events_status& status,
                        bool is_brief);

} // namespace rdsd
