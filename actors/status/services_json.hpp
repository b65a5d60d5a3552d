#pragma once

#include "actors/status.hpp"

#include <nlohmann/json_fwd.hpp>

namespace rdsd {

/// The status's `services`.
nlohmann::ordered_json describe_services(const std::vector<service_status>& services);

} // namespace rdsd
