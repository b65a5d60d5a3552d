#pragma once

#include "actors/config/configuration.hpp"
#include "api/base/result.hpp"

namespace rdsd {

/// Runs a node on this machine until SIGTERM or SIGINT, or until one on demand is idle. SIGHUP
/// reloads its settings.
result<> run_daemon(config::configuration given, const std::string& socket_path);

} // namespace rdsd
