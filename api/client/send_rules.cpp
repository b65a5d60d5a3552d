#include "api/client/send_rules.hpp"

#include "api/client/compatible/sending.hpp"

namespace rdsd::client {

std::optional<endpoint> choose_destination(const client_socket& socket, const sockaddr* to,
                                           socklen_t to_length) {
  const bool named = to != nullptr && to_length != 0;
  const auto destination = named ? destination_from(to, to_length) : socket.peer();
  if (named && !destination)
    return std::nullopt;
  const auto source = socket.bound();
  if (!source)
    fail(ENOTCONN, "cannot send: the socket is not bound");
  else if (!destination)
    fail(ENOTCONN, "cannot send: there is no destination, and the socket is not connected");
  else if (source->address.is_v4() != destination->address.is_v4())
    fail(EOPNOTSUPP, "cannot send between IPv4 and IPv6");
  else if (source->address.scope != 0 && destination->address.scope != 0 &&
           source->address.scope != destination->address.scope)
    fail(EINVAL, "cannot send: the socket is bound to another interface");
  else
    return destination;
  return std::nullopt;
}

int check_size(const client_socket& socket, std::size_t size) {
  const std::uint32_t ceiling =
      socket.is_compatible() ? channel::max_compatible_datagram_bytes : max_datagram_bytes;
  const auto most =
      socket.is_compatible() ? compatible::largest_datagram(socket) : largest_datagram(socket);
  if (size <= most)
    return 0;
  return fail(EMSGSIZE, "cannot send more than " + std::to_string(most) +
                            " bytes: " + (most < ceiling ? "raise SO_SNDBUF" : "split the data"));
}

std::optional<endpoint> check_send(const client_socket& socket, std::size_t size, int flags,
                                   const sockaddr* to, socklen_t to_length) {
  if ((flags & ~send_flags) != 0) {
    fail(EOPNOTSUPP, "cannot send: only MSG_DONTWAIT and MSG_NOSIGNAL are supported");
    return std::nullopt;
  }
  const auto destination = choose_destination(socket, to, to_length);
  return destination && check_size(socket, size) == 0 ? destination : std::nullopt;
}

std::optional<send_terms::time_point> deadline_after(std::uint64_t milliseconds) {
  if (milliseconds > std::uint64_t{1} << 40) {
    fail(EINVAL, "cannot send: the deadline is more than 2^40 ms away");
    return std::nullopt;
  }
  // Datagrams with the same deadline share a frame.
  return std::chrono::ceil<std::chrono::milliseconds>(control::library_time()) +
         std::chrono::milliseconds{milliseconds};
}

int fail_for(channel::admission verdict, const endpoint& destination) {
  using channel::admission;
  if (verdict == admission::congested)
    return fail(ENOBUFS, to_string(destination) + " is congested");
  if (verdict == admission::stopped)
    return fail(EPIPE, "a failure has stopped the flow to " + to_string(destination));
  if (verdict == admission::clogged)
    return fail(ENOMEM, "the socket's send space is held by claims or by unread events");
  if (verdict == admission::held_back)
    return fail(EDQUOT,
                "cannot send: the socket's user is at its limit of memory (rdsd --user-memory)");
  if (verdict == admission::overclaimed)
    return fail(ETOOMANYREFS, "cannot claim: the socket is at its limit of 256 claims or 64 MiB");
  return fail_waiting(EAGAIN, "room in the send buffer");
}

} // namespace rdsd::client
