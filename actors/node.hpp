#pragma once

#include "actors/node_context.hpp"

namespace rdsd {

/// Starts the actor that finds, starts and replaces all others, and sets `context.node` to it.
void spawn_node(rt::loop& home, node_context& context);

} // namespace rdsd
