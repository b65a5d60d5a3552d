#pragma once

#include <rdsd/socket.hpp>

namespace rdsd::cli {

/// A new unbound socket. With no daemon running, no system service set up and RDSD_SOCKET unset,
/// this first starts a daemon for the user, and says so.
rds::socket open_socket_starting_daemon();

} // namespace rdsd::cli
