#pragma once

#include <cstddef>
#include <string>

namespace rdsd {

/// The daemon starts a keeper as itself, under this name, with its socket's path as the argument.
inline constexpr const char* keeper_name = "rds-keeper";
/// The descriptors that it starts with: its listener, and its connection to the daemon.
inline constexpr int keeper_listener_fd = 3;
inline constexpr int keeper_daemon_fd = 4;

/// How many sockets a keeper has room for under this process's descriptor limit.
std::size_t keeper_capacity();

/// The keeper process. It holds a node's journal and sockets so that they outlive the daemon, and
/// returns when it has neither a daemon nor a socket left.
void run_keeper(const std::string& socket_path);

} // namespace rdsd
