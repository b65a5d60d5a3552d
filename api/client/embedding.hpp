#pragma once

#include "api/control/local_node.hpp"

#include <rdsd/rds.h>

/// What librdsd exports for librdsd-embedded of the same release, and for nobody else.
extern "C" {

RDSD_API void rdsd_private_add_node(const std::shared_ptr<rdsd::control::local_node>& node);
RDSD_API void rdsd_private_remove_node(const rdsd::control::local_node& node);
/// rds_socket on the node at `path`.
RDSD_API int rdsd_private_socket(const std::string& path, int type_flags);
/// Sets errno and what rds_last_error says, and returns -1.
RDSD_API int rdsd_private_fail(int code, const char* text);
}
