#include "api/client/buffers.hpp"
#include "api/client/waiting.hpp"

using namespace rdsd;
using namespace rdsd::client;
using channel::admission;

namespace {

/// What control messages add to a datagram.
struct extras {
  std::uint64_t cookie = 0;
  client::clock::time_point deadline = send_terms{}.deadline;
};

int fail_for(admission verdict, const endpoint& destination) {
  if (verdict == admission::congested)
    return fail(ENOBUFS, to_string(destination) + " is congested");
  if (verdict == admission::stopped)
    return fail(EPIPE, "a failure has stopped the flow to " + to_string(destination));
  if (verdict == admission::clogged)
    return fail(ENOMEM, "the socket's send space is held by events that have not been read");
  return fail_waiting(EAGAIN, "room in the send buffer");
}

/// After the first try has failed.
int send_slowly(client_socket& socket, const channel::outgoing& datagram, admission verdict,
                int flags) {
  const bool may_wait = (flags & MSG_DONTWAIT) == 0 && !socket.is_nonblocking();
  if (may_wait) {
    const auto until = deadline::from_option(socket.state().send_timeout_us);
    const int error = wait_for_progress(socket, until, [&] {
      verdict = socket.sending().try_send(datagram, false);
      return verdict != admission::full && verdict != admission::congested;
    });
    if (error != 0)
      return fail_waiting(error, verdict == admission::congested
                                     ? "congested " + to_string(datagram.destination)
                                     : "room in the send buffer");
  } else if (socket.has_hung_up()) {
    return fail_waiting(ENETDOWN, {});
  } else if ((flags & MSG_DONTWAIT) == 0) {
    verdict = socket.sending().try_send(datagram, true);
  }
  return verdict == admission::accepted ? 0 : fail_for(verdict, datagram.destination);
}

std::optional<endpoint> choose_destination(client_socket& socket, const sockaddr* to,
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

ssize_t send_datagram(client_socket& socket, std::span<const iovec> parts, int flags,
                      const sockaddr* to, socklen_t to_length, const extras& given) {
  if ((flags & ~(MSG_DONTWAIT | MSG_NOSIGNAL)) != 0)
    return fail(EOPNOTSUPP, "cannot send: only MSG_DONTWAIT and MSG_NOSIGNAL are supported");
  const auto destination = choose_destination(socket, to, to_length);
  if (!destination)
    return -1;
  std::size_t size = 0;
  for (const auto& part : parts)
    size += std::min<std::size_t>(part.iov_len, max_datagram_bytes + 1);
  if (const auto most = std::min(socket.state().send_buffer_bytes(), max_datagram_bytes);
      size > most)
    return fail(EMSGSIZE, "cannot send more than " + std::to_string(most) + " bytes: " +
                              (most < max_datagram_bytes ? "raise SO_SNDBUF" : "split the data"));
  if (check_buffers(parts) != 0)
    return -1;

  const channel::outgoing datagram{
      *destination,
      parts,
      static_cast<std::uint32_t>(size),
      given.cookie,
      {given.deadline, socket.state().stops_on_failure.load(channel::relaxed) != 0}};
  if (!socket.is_known_dead()) [[likely]] {
    const auto verdict = socket.sending().try_send(datagram, (flags & MSG_DONTWAIT) != 0);
    if (verdict != admission::accepted && send_slowly(socket, datagram, verdict, flags) != 0)
      return -1;
  }
  return socket.is_known_dead() ? fail_waiting(ENETDOWN, {}) : static_cast<ssize_t>(size);
}

int take_extra(int type, std::uint64_t value, extras& given) {
  using std::chrono::milliseconds;
  if (type == RDSD_CMSG_COOKIE) {
    given.cookie = value;
    return 0;
  }
  if (type != RDSD_CMSG_DEADLINE_MS)
    return fail(EINVAL, "cannot send: a control message is of an unknown type");
  if (value > std::uint64_t{1} << 40)
    return fail(EINVAL, "cannot send: the deadline is more than 2^40 ms away");
  // Datagrams with the same deadline share a frame.
  given.deadline = std::chrono::ceil<milliseconds>(client::clock::now()) + milliseconds{value};
  return 0;
}

int read_extras(const msghdr& message, extras& given) {
  const auto* bytes = static_cast<const char*>(message.msg_control);
  const std::size_t size = bytes == nullptr ? 0 : message.msg_controllen;
  for (std::size_t at = 0; at + sizeof(cmsghdr) <= size;) {
    cmsghdr entry{};
    std::memcpy(&entry, bytes + at, sizeof entry);
    if (entry.cmsg_len < sizeof entry || entry.cmsg_len > size - at)
      return fail(EINVAL, "cannot send: a control message has an impossible length");
    if (entry.cmsg_level == SOL_RDS) {
      std::uint64_t value = 0;
      if (entry.cmsg_len != CMSG_LEN(sizeof value))
        return fail(EINVAL, "cannot send: a control message does not hold 8 bytes");
      std::memcpy(&value, bytes + at + CMSG_LEN(0), sizeof value);
      if (take_extra(entry.cmsg_type, value, given) != 0)
        return -1;
    }
    at += CMSG_ALIGN(entry.cmsg_len);
  }
  return 0;
}

} // namespace

ssize_t rds_sendto_cookie(int fd, const void* data, size_t size, int flags, const sockaddr* to,
                          socklen_t to_length, uint64_t cookie) {
  return with_socket(fd, [&](client_socket& socket) {
    const iovec whole{const_cast<void*>(data), size};
    return send_datagram(socket, {&whole, 1}, flags, to, to_length, {cookie});
  });
}

ssize_t rds_sendto(int fd, const void* data, size_t size, int flags, const sockaddr* to,
                   socklen_t to_length) {
  return rds_sendto_cookie(fd, data, size, flags, to, to_length, 0);
}

ssize_t rds_send(int fd, const void* data, size_t size, int flags) {
  return rds_sendto_cookie(fd, data, size, flags, nullptr, 0, 0);
}

ssize_t rds_sendmsg(int fd, const msghdr* message, int flags) {
  return with_socket(fd, [&](client_socket& socket) -> ssize_t {
    extras given;
    if (check_buffers(message) != 0 || read_extras(*message, given) != 0)
      return -1;
    return send_datagram(socket, {message->msg_iov, message->msg_iovlen}, flags,
                         static_cast<const sockaddr*>(message->msg_name), message->msg_namelen,
                         given);
  });
}
