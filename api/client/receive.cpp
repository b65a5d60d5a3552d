#include "api/client/buffers.hpp"
#include "api/client/waiting.hpp"

using namespace rdsd;
using namespace rdsd::client;

namespace {

/// After the first try has found nothing. Sets the error if nothing comes.
std::optional<channel::incoming> receive_slowly(client_socket& socket,
                                                std::span<const iovec> buffers, int flags) {
  auto& queue = socket.receiving();
  const bool may_wait = (flags & MSG_DONTWAIT) == 0 && !socket.is_nonblocking();
  const auto until = deadline::from_option(socket.state().receive_timeout_us);
  for (;;) {
    int error = 0;
    if (!may_wait)
      error = socket.has_hung_up() ? ENETDOWN : EAGAIN;
    else if (!poll_briefly([&] { return !queue.seems_empty(); }))
      error = wait_for_token(socket.fd(), until);
    // What the node wrote before it went is still there to be read.
    if (error == 0 || error == ENETDOWN)
      if (auto datagram = queue.try_receive(buffers, (flags & MSG_PEEK) != 0))
        return datagram;
    if (error != 0) {
      fail_waiting(error, "a datagram");
      return std::nullopt;
    }
  }
}

void write_sender_id(socket_id sender, std::size_t room, msghdr& message) {
  if (message.msg_control == nullptr || room < CMSG_LEN(sizeof sender)) {
    message.msg_flags |= MSG_CTRUNC;
    return;
  }
  const cmsghdr entry{CMSG_LEN(sizeof sender), SOL_RDS, RDSD_CMSG_SENDER_ID};
  std::memcpy(message.msg_control, &entry, sizeof entry);
  std::memcpy(static_cast<char*>(message.msg_control) + CMSG_LEN(0), &sender, sizeof sender);
  message.msg_controllen = CMSG_LEN(sizeof sender);
}

ssize_t receive(client_socket& socket, msghdr& message, int flags) {
  const std::span<const iovec> buffers{message.msg_iov, message.msg_iovlen};
  if (check_buffers(buffers) != 0)
    return -1;
  if ((flags & MSG_OOB) != 0) [[unlikely]] { // As Linux does.
    message.msg_namelen = 0;
    message.msg_controllen = 0;
    return message.msg_flags = 0;
  }
  if ((flags & MSG_ERRQUEUE) != 0) [[unlikely]]
    return fail(EAGAIN, "the error queue is always empty");

  auto datagram = socket.receiving().try_receive(buffers, (flags & MSG_PEEK) != 0);
  if (!datagram)
    datagram = receive_slowly(socket, buffers, flags);
  if (!datagram)
    return -1;
  const auto& [from, size, copied] = *datagram;
  if (message.msg_name != nullptr)
    write_name({from.address, static_cast<std::uint16_t>(from.port)}, message.msg_name,
               &message.msg_namelen);
  message.msg_flags = copied < size ? MSG_TRUNC : 0;
  const auto control_room = std::exchange(message.msg_controllen, 0);
  if (socket.state().wants_sender_id.load(channel::relaxed) != 0)
    write_sender_id(from.sender, control_room, message);
  return (flags & MSG_TRUNC) != 0 ? size : copied;
}

} // namespace

ssize_t rds_recvmsg(int fd, msghdr* message, int flags) {
  return with_socket(fd, [&](client_socket& socket) {
    return check_buffers(message) == 0 ? receive(socket, *message, flags) : -1;
  });
}

ssize_t rds_recvfrom(int fd, void* buffer, size_t size, int flags, sockaddr* from,
                     socklen_t* from_length) {
  return with_socket(fd, [&](client_socket& socket) -> ssize_t {
    if (from != nullptr && from_length == nullptr)
      return fail(EFAULT, "there is no length for the address");
    iovec whole{buffer, size};
    msghdr message{from, from == nullptr ? 0 : *from_length, &whole, 1};
    const auto received = receive(socket, message, flags);
    if (received >= 0 && from != nullptr)
      *from_length = message.msg_namelen;
    return received;
  });
}

ssize_t rds_recv(int fd, void* buffer, size_t size, int flags) {
  return rds_recvfrom(fd, buffer, size, flags, nullptr, nullptr);
}
