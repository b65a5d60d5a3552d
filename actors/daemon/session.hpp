#pragma once

#include "actors/keeper/keepers.hpp"
#include "actors/node_context.hpp"

namespace rdsd {

/// The actor that serves one connection to the control socket.
void spawn_session(rt::loop& home, node_context& node, keepers& guards, unique_fd connection);

} // namespace rdsd
