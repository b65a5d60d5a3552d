#pragma once

#include "api/base/result.hpp"

#include <functional>

namespace rdsd::control {

/// Returns the socket that `open` makes. With no daemon running, no system service set up and
/// RDSD_SOCKET unset, it first starts `program()` as the user's daemon, and has `announce` say so.
/// The daemon is no child of the caller.
result<int> open_starting_daemon(const std::function<std::string()>& program,
                                 const std::function<result<int>()>& open,
                                 const std::function<void(const std::string&)>& announce);

} // namespace rdsd::control
