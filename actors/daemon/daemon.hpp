#pragma once

#include "actors/settings.hpp"
#include "api/base/result.hpp"

namespace rdsd {

/// Runs a node on this machine until SIGTERM or SIGINT, or until one on demand is idle.
result<> run_daemon(const node_settings& settings);

} // namespace rdsd
