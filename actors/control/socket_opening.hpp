#pragma once

#include "actors/keeper/keepers.hpp"
#include "actors/node_context.hpp"
#include "api/control/protocol.hpp"

namespace rdsd {

struct socket_opening {
  /// For the node. It lacks who has asked, and where the reply goes.
  open_request request;
  /// For the client: the socket, and its channel.
  control::descriptors descriptors;
};

/// Makes a new socket's channel and descriptors, and has a keeper hold them.
result<socket_opening> prepare_socket(node_context& node, keepers& keeper_pool);

} // namespace rdsd
