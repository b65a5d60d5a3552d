#pragma once

#include "actors/config/configuration.hpp"
#include "api/base/result.hpp"

#include <functional>
#include <memory>

namespace rdsd {

class host;

/// Starts what runs beside a node. That ends with the returned object, before the node does.
using companion = std::function<result<std::shared_ptr<void>>(host&)>;

/// Runs a node on this machine until SIGTERM or SIGINT, or until one on demand is idle. SIGHUP
/// reloads its settings. A service manager is told how it fares.
result<> run_daemon(config::configuration given, const std::string& socket_path,
                    const companion& beside = {});

} // namespace rdsd
