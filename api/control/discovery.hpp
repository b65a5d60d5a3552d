#pragma once

#include "api/base/result.hpp"

#include <string>
#include <vector>

namespace rdsd::control {

inline constexpr const char* socket_variable = "RDSD_SOCKET";
inline constexpr const char* system_socket_path = "/run/rdsd/rdsd.sock";

/// `$XDG_RUNTIME_DIR/rdsd/rdsd.sock`, or without that variable `/tmp/rdsd-UID/rdsd.sock`.
std::string user_socket_path();

/// Where a client looks for its daemon, in order: RDSD_SOCKET alone if that is set, otherwise the
/// user's socket and then the system's.
std::vector<std::string> socket_candidates();

/// Makes the folder of the user's socket if it is missing. Fails if others could write to it.
result<> prepare_user_directory();

/// Whether the folder of the user's socket exists, is the user's, and is closed to others.
bool user_directory_is_private();

} // namespace rdsd::control
