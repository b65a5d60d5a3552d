#pragma once

#include "actors/node_context.hpp"

namespace rdsd {

/// The actor that keeps one link to the peer at `address` for as long as a connection needs one.
/// It tells the node when it ends.
link_group_actor spawn_link_group(rt::loop& home, node_context& node, const ip_address& address);

} // namespace rdsd
