#pragma once

#include "api/client/client_socket.hpp"

/// Without RDS_CONG_MONITOR, a port that refused a send and has cleared makes the socket readable,
/// with nothing to read. On Linux a poll ends that. The library sees no poll, so it ends with a
/// send to that port, or with the second receive that finds nothing: the first may precede the
/// poll.
namespace rdsd::client::compatible {

inline std::uint64_t pending_wake_ups(const client_socket& socket) {
  const auto ports = socket.state().receive.cleared_ports.load(channel::relaxed);
  return ports != 0 && socket.state().monitors_congestion == 0 ? ports : 0;
}

inline std::uint64_t wake_up_for(const client_socket& socket, std::uint16_t port) {
  return pending_wake_ups(socket) & std::uint64_t{1} << port % 64;
}

inline void note_send(client_socket& socket, std::uint16_t port) {
  if (const auto bit = wake_up_for(socket, port); bit != 0) {
    socket.receiving().take_cleared_ports(bit);
    socket.has_passed_wake_up = false;
  }
}

inline void note_empty_receive(client_socket& socket) {
  if (pending_wake_ups(socket) == 0 || !socket.has_passed_wake_up.exchange(true))
    return;
  socket.receiving().take_cleared_ports();
  socket.has_passed_wake_up = false;
}

} // namespace rdsd::client::compatible
