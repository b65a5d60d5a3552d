#pragma once

#include "actors/node_context.hpp"

namespace rdsd {

/// The actor that serves one client socket's channel, until it is closed and done lingering.
/// It answers `request` once it is ready, and tells the node when it ends.
socket_actor spawn_socket(node_context& node, open_request request);

} // namespace rdsd
