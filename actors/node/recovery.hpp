#pragma once

#include "actors/node/peer_directory.hpp"
#include "actors/node/socket_directory.hpp"

namespace rdsd {

namespace journal {
class image;
}

struct recovered_flow {
  route_wanted route;
  /// Its connection has it already, so it needs a place in line but no grant.
  bool is_routed = false;
};

/// Starts the sockets and connections that `past` tells of, where the last daemon left them.
/// `survivors` are the sockets that a keeper had. Returns their unfinished flows, older owners of a
/// port first.
std::vector<recovered_flow> recover(node_context& node, const journal::image& past,
                                    std::vector<open_request> survivors, socket_directory& sockets,
                                    peer_directory& peers);

} // namespace rdsd
