#pragma once

#include "actors/node_context.hpp"
#include "api/channel/layout.hpp"

/// What a socket's actor tells the rest of the node about its client.
namespace rdsd {

/// Adds what the client has chosen.
void describe_options(const channel::header& state, socket_status& status);

/// Moves the client's counts to the node's.
void count_setbacks(channel::header& state, node_context& node);

/// Whom to tell that the socket has closed. The journal knows who has delivered to it, even under
/// an earlier daemon.
port_released farewell_of(const node_context& node, socket_id socket, std::uint16_t port);

} // namespace rdsd
