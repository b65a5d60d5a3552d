#pragma once

#include "api/client/entry.hpp"

/// Sending on a compatible socket. Whatever fails here has set the error.
namespace rdsd::client::compatible {

inline std::uint32_t largest_datagram(const client_socket& socket) {
  return std::min(socket.state().send_buffer_bytes(), channel::max_compatible_datagram_bytes);
}

/// Checks everything in Linux's order, and waits as it does. The caller has checked `message`
/// itself and its list of buffers.
ssize_t send(client_socket& socket, const msghdr& message, int flags, std::uint64_t cookie);

} // namespace rdsd::client::compatible
