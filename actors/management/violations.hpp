#pragma once

#include "api/base/address.hpp"

#include <string_view>

namespace rdsd {

struct node_context;

/// Counts and reports a remote request that was refused because it came with `what`: a wrong
/// management key, or none.
void note_key_violation(node_context& node, const ip_address& from, std::string_view what);

} // namespace rdsd
