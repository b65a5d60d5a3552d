#pragma once

#include "actors/node_context.hpp"

namespace rdsd {

/// Starts the actor that finds, starts and replaces all others, and sets `context.node` to it.
/// It carries on from the journal, with the sockets in `survivors`.
void spawn_node(rt::loop& home, node_context& context, std::vector<open_request> survivors);

} // namespace rdsd
