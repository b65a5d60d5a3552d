#pragma once

#include "actors/node_context.hpp"

namespace rdsd {

/// Starts the actor that puts one query to a node over SIDR. `plan.reply` tells how that ended.
void spawn_sidr_lookup(node_context& node, sidr_plan plan);

} // namespace rdsd
