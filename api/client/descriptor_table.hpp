#pragma once

#include "api/client/lease.hpp"

/// How descriptors come to have a socket in this process, and lose it.
namespace rdsd::client {

/// Asks the daemon for a new socket, and returns its descriptor, which is closed on exec.
result<int> open_socket(const std::string& daemon_path);

/// Enters a descriptor that came by dup, exec or SCM_RIGHTS.
result<> attach_socket(int fd);

/// Closes `fd` as soon as no call is using it.
result<> close_socket(int fd);

} // namespace rdsd::client
