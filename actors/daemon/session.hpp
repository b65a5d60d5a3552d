#pragma once

#include "actors/node_context.hpp"

namespace rdsd {

/// The actor that serves one connection to the control socket.
void spawn_session(rt::loop& home, node_context& node, unique_fd connection);

} // namespace rdsd
