#pragma once

#include "api/control/local_node.hpp"
#include "api/control/simulation.hpp"

#include <rdsd/rds.h>

/// What librdsd exports for librdsd-embedded and librdsd-testing of the same release, and for
/// nobody else.
extern "C" {

RDSD_API void rdsd_private_add_node(const std::shared_ptr<rdsd::control::local_node>& node);
RDSD_API void rdsd_private_remove_node(const rdsd::control::local_node& node);
/// False if the process has a simulation or an embedded node already.
RDSD_API bool rdsd_private_begin_simulation(const rdsd::control::simulation& simulation);
RDSD_API void rdsd_private_end_simulation();
RDSD_API bool rdsd_private_is_simulated();
/// rds_socket on the node at `path`.
RDSD_API int rdsd_private_socket(const std::string& path, int type_flags);
/// Sets errno and what rds_last_error says, and returns -1.
RDSD_API int rdsd_private_fail(int code, const char* text);
}
