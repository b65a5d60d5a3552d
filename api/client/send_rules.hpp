#pragma once

#include "api/client/entry.hpp"
#include "api/client/waiting.hpp"

/// What sends and claims have in common. Whatever fails here has set the error.
namespace rdsd::client {

inline constexpr int send_flags = MSG_DONTWAIT | MSG_NOSIGNAL;

inline std::uint32_t largest_datagram(const client_socket& socket) {
  return std::min(socket.state().send_buffer_bytes(), max_datagram_bytes);
}

inline send_terms terms_for(const client_socket& socket, send_terms::time_point deadline) {
  return {deadline, socket.state().stops_on_failure.load(channel::relaxed) != 0};
}

/// The named destination or else the default one, if the socket can reach it.
std::optional<endpoint> choose_destination(const client_socket& socket, const sockaddr* to,
                                           socklen_t to_length);

int check_size(const client_socket& socket, std::size_t size);

/// Where a datagram goes, if the socket may send it there.
std::optional<endpoint> check_send(const client_socket& socket, std::size_t size, int flags,
                                   const sockaddr* to, socklen_t to_length);

std::optional<send_terms::time_point> deadline_after(std::uint64_t milliseconds);

int fail_for(channel::admission verdict, const endpoint& destination);

/// Only before a datagram is committed. Afterwards the node may have delivered it, even if it has
/// gone by now, so the send must not fail.
inline int check_alive(client_socket& socket) {
  return socket.is_known_dead() ? fail_waiting(ENETDOWN, {}) : 0;
}

/// Calls `attempt(will_poll)` until it is accepted, for as long as the call may wait.
template <class Attempt>
int seek_admission(client_socket& socket, const endpoint& destination, int flags, Attempt attempt) {
  using channel::admission;
  if (check_alive(socket) != 0)
    return -1;
  admission verdict = attempt((flags & MSG_DONTWAIT) != 0);
  if (verdict == admission::accepted)
    return 0;
  if ((flags & MSG_DONTWAIT) == 0 && !socket.is_nonblocking()) {
    const auto until = deadline::from_option(socket.state().send_timeout_us);
    const auto is_settled = [&] {
      verdict = attempt(false);
      return verdict != admission::full && verdict != admission::congested;
    };
    const int error = wait_for_progress(socket, until, std::ref(is_settled));
    if (error != 0)
      return fail_waiting(error, verdict == admission::congested
                                     ? "congested " + to_string(destination)
                                     : "room in the send buffer");
  } else if (socket.has_hung_up()) {
    return fail_waiting(ENETDOWN, {});
  } else if ((flags & MSG_DONTWAIT) == 0) {
    verdict = attempt(true);
  }
  return verdict == admission::accepted ? 0 : fail_for(verdict, destination);
}

} // namespace rdsd::client
