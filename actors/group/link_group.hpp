#pragma once

#include "actors/node_context.hpp"

namespace rdsd {

/// The actor that has the links to the peer at `address`: one as soon as a connection needs it, and
/// then one on every path that `rails` and the peer's allow. It tells the node when it ends.
/// Call it on the first loop.
link_group_actor spawn_link_group(node_context& node, const ip_address& address,
                                  std::vector<rail> rails);

} // namespace rdsd
