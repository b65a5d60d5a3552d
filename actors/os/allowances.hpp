#pragma once

#include "actors/user_limits.hpp"

namespace rdsd {

/// The process's RLIMIT_NOFILE.
std::uint64_t descriptor_limit();

/// Fills in the limits that follow from this machine and process, unless the operator has set them.
user_limits fit_to_machine(user_limits limits);

} // namespace rdsd
