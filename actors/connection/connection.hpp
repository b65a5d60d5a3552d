#pragma once

#include "actors/node_context.hpp"

namespace rdsd {

/// The actor for the sequenced stream between two addresses. It tells the node when it ends.
/// `epoch` is its name in the journal.
connection_actor spawn_connection(node_context& node, const connection_key& key,
                                  link_group_actor group, std::uint64_t epoch);

} // namespace rdsd
