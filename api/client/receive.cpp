// Receiving by copy.
#include "api/channel/futex.hpp"
#include "api/client/addresses.hpp"
#include "api/client/annotations.hpp"
#include "api/client/buffers.hpp"
#include "api/client/receive_rules.hpp"

using namespace rdsd;
using namespace rdsd::client;
using channel::arrival;

namespace {

constexpr int odd_flags = MSG_OOB | MSG_ERRQUEUE;

/// Returns what the call does.
[[gnu::always_inline]] inline unsigned fill(client_socket& socket, const arrival& datagram,
                                            msghdr& message, int flags) {
  const auto copied = datagram.copy_to(buffers_of(message));
  if (message.msg_name != nullptr)
    write_origin(datagram.from, message.msg_name, &message.msg_namelen);
  message.msg_flags = copied < datagram.payload.size() ? MSG_TRUNC : 0;
  const auto control_room = std::exchange(message.msg_controllen, 0);
  if (socket.state().annotations.load(channel::relaxed) != 0)
    annotate(socket, datagram.from, message, control_room);
  return static_cast<unsigned>((flags & MSG_TRUNC) != 0 ? datagram.payload.size() : copied);
}

/// As Linux does.
int answer_odd_flags(msghdr& message, int flags) {
  if ((flags & MSG_OOB) == 0)
    return fail(EAGAIN, "the error queue is always empty");
  message.msg_namelen = 0;
  message.msg_controllen = 0;
  return message.msg_flags = 0;
}

bool is_usable(const msghdr* message) {
  return check_buffers(message) == 0 && has_usable_name(message->msg_name, message->msg_namelen) &&
         check_buffers(buffers_of(*message)) == 0;
}

/// How much can be copied before a bad buffer is reached.
std::size_t usable_bytes(std::span<const iovec> parts) {
  const auto bad = std::ranges::find_if(
      parts, [](const iovec& each) { return !is_plausible(each.iov_base) && each.iov_len != 0; });
  return bad == parts.end() ? SIZE_MAX : size_of({parts.begin(), bad});
}

[[gnu::noinline]] ssize_t receive_message(client_socket& socket, msghdr* message, int flags) {
  if (check_buffers(message) != 0 || !has_usable_name(message->msg_name, message->msg_namelen))
    return -1;
  // Linux notices a bad buffer only when it has something to put there.
  const auto usable = usable_bytes(buffers_of(*message));
  if (usable != SIZE_MAX && !socket.is_compatible())
    return check_buffers(buffers_of(*message));
  if ((flags & odd_flags) != 0)
    return answer_odd_flags(*message, flags);
  ssize_t size = 0;
  const auto take = [&](const arrival& datagram) {
    size = datagram.payload.size() > usable ? -1 : ssize_t{fill(socket, datagram, *message, flags)};
    return size >= 0 && (flags & MSG_PEEK) == 0;
  };
  const auto attempt = [&] {
    return (socket.state().monitored_port_has_cleared() &&
            report_cleared_ports(socket, *message)) ||
           socket.receiving().try_receive(1, take);
  };
  if (!receive_or_wait(socket, flags, deadline::never(), attempt))
    return errno == EAGAIN && report_completions(socket, *message) ? 0 : -1;
  return size < 0 ? check_buffers(buffers_of(*message)) : size;
}

/// Returns how many messages it has filled, or -1.
int receive_batch(client_socket& socket, std::span<mmsghdr> messages, int flags,
                  const deadline& until) {
  const auto unusable =
      std::ranges::find_if(messages, [](const auto& each) { return !is_usable(&each.msg_hdr); });
  const auto wanted = static_cast<std::uint32_t>(unusable - messages.begin());
  std::uint32_t filled = 0;
  const auto take = [&](const arrival& datagram) {
    auto& [message, length] = messages[filled++];
    length = fill(socket, datagram, message, flags);
    return (flags & MSG_PEEK) == 0;
  };
  const auto notify = [&](auto report) {
    if (!report(socket, messages[filled].msg_hdr))
      return false;
    messages[filled++].msg_len = 0;
    return true;
  };
  const auto attempt = [&] {
    return (socket.state().monitored_port_has_cleared() && notify(report_cleared_ports)) ||
           socket.receiving().try_receive(wanted - filled, take);
  };
  while (filled < wanted) {
    if ((flags & odd_flags) != 0) {
      if (answer_odd_flags(messages[filled].msg_hdr, flags) != 0)
        break;
      messages[filled++].msg_len = 0;
    } else if (!receive_or_wait(socket, flags, until, attempt)) {
      if (errno == EAGAIN)
        notify(report_completions);
      break;
    } else if ((flags & (MSG_WAITFORONE | MSG_DONTWAIT)) != 0) {
      break;
    }
  }
  return filled != 0 || messages.empty() ? static_cast<int>(filled) : -1;
}

} // namespace

[[gnu::flatten]] ssize_t rds_recvfrom(int fd, void* buffer, size_t size, int flags, sockaddr* from,
                                      socklen_t* from_length) {
  return with_socket(fd, [=](client_socket& socket) -> ssize_t {
    if (from != nullptr && !is_plausible(from_length))
      return fail(EFAULT, "there is no length for the address");
    // The usual case builds no message.
    std::size_t result = 0;
    const auto take = [&](const arrival& datagram) {
      const iovec whole{buffer, size};
      const auto copied = datagram.copy_to({&whole, 1});
      if (from != nullptr)
        write_origin(datagram.from, from, from_length);
      result = (flags & MSG_TRUNC) != 0 ? datagram.payload.size() : copied;
      return true;
    };
    if ((flags & (odd_flags | MSG_PEEK)) == 0 && is_plausible(buffer) &&
        (from == nullptr || (is_plausible(from) && static_cast<int>(*from_length) >= 0)) &&
        !socket.state().monitored_port_has_cleared() && socket.receiving().try_receive(1, take))
        [[likely]]
      return static_cast<ssize_t>(result);

    iovec whole{buffer, size};
    msghdr message{from, from == nullptr ? 0 : *from_length, &whole, 1};
    const auto received = receive_message(socket, &message, flags);
    if (received >= 0 && from != nullptr)
      *from_length = message.msg_namelen;
    return received;
  });
}

ssize_t rds_recv(int fd, void* buffer, size_t size, int flags) {
  return rds_recvfrom(fd, buffer, size, flags, nullptr, nullptr);
}

ssize_t rds_recvmsg(int fd, msghdr* message, int flags) {
  return with_socket(
      fd, [&](client_socket& socket) { return receive_message(socket, message, flags); });
}

int rds_recvmmsg(int fd, mmsghdr* messages, unsigned count, int flags, timespec* timeout) {
  return with_socket(fd, [&](client_socket& socket) {
    if (timeout != nullptr &&
        (timeout->tv_sec < 0 || timeout->tv_nsec < 0 || timeout->tv_nsec >= 1'000'000'000))
      return fail(EINVAL, "cannot receive: the timeout is negative or has too many nanoseconds");
    const auto batch = batch_of(messages, count);
    if (!batch)
      return -1;
    const auto until = timeout == nullptr ? deadline::never() : deadline::from(*timeout);
    const int filled = receive_batch(socket, *batch, flags, until);
    if (timeout != nullptr && !until.is_never())
      *timeout = channel::to_timespec(until.left());
    return filled;
  });
}
