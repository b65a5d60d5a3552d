#pragma once

#include "actors/node_context.hpp"

namespace rdsd {

namespace journal {
class image;
}

/// Starts the actor that finds, starts and replaces all others, on the first loop. It carries on
/// from `past`, with the sockets in `survivors`.
node_actor spawn_node(node_context& first, std::shared_ptr<const journal::image> past,
                      std::vector<open_request> survivors);

} // namespace rdsd
