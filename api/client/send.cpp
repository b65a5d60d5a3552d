// Sending by copy. A datagram first tries the short way, which takes it only if nothing is unusual.
// The long way then checks everything, says what is wrong, and waits.
#include "api/client/addresses.hpp"
#include "api/client/buffers.hpp"
#include "api/client/compatible/sending.hpp"
#include "api/client/compatible/wake_up.hpp"
#include "api/client/control_messages.hpp"
#include "api/client/linux_extras.hpp"
#include "api/client/send_rules.hpp"

using namespace rdsd;
using namespace rdsd::client;
using burst = channel::send_queue::burst;

namespace {

/// What control messages add to a datagram.
struct extras {
  std::uint64_t cookie = 0;
  send_terms::time_point deadline = send_terms{}.deadline;
};

[[gnu::always_inline]] inline channel::contents
contents_of(const client_socket& socket, std::span<const iovec> parts, const extras& given) {
  return {parts, static_cast<std::uint32_t>(size_of(parts)), given.cookie,
          terms_for(socket, given.deadline)};
}

template <bool Compatible>
bool allows_short_way(client_socket& socket, int flags) {
  return (flags & ~(Compatible ? int{MSG_DONTWAIT} : send_flags)) == 0 && !socket.is_known_dead();
}

/// The destination needs no check, since only one that has passed the long way has a flow.
template <bool Compatible>
[[gnu::always_inline]] inline bool send_short_way(client_socket& socket, burst& open,
                                                  std::span<const iovec> parts, const void* to,
                                                  socklen_t to_length, const extras& given) {
  if (Compatible && to != nullptr && (!is_plausible(to) || to_length > sizeof(sockaddr_storage)))
    return false;
  const auto key = flow_key(socket, to, to_length);
  if (Compatible && compatible::wake_up_for(socket, static_cast<std::uint16_t>(key[2])) != 0)
    return false;
  return size_of(parts) <=
             (Compatible ? compatible::largest_datagram(socket) : largest_datagram(socket)) &&
         check_buffers(parts) == 0 &&
         open.try_add<Compatible>(key, contents_of(socket, parts, given));
}

[[gnu::noinline]] ssize_t send_long_way(client_socket& socket, std::span<const iovec> parts,
                                        int flags, const void* to, socklen_t to_length,
                                        const extras& given, const linux_extras& others = {}) {
  const auto destination = check_send(socket, size_of(parts), flags & ~MSG_ZEROCOPY,
                                      static_cast<const sockaddr*>(to), to_length);
  if (!destination || others.check(socket, size_of(parts), flags) != 0 || check_buffers(parts) != 0)
    return -1;
  const auto datagram = contents_of(socket, parts, given);
  const int sent = seek_admission(socket, *destination, flags, [&](bool will_poll) {
    return socket.sending().try_send(*destination, datagram, will_poll);
  });
  if (sent != 0)
    return -1;
  others.conclude(socket);
  return datagram.size;
}

template <bool Compatible>
[[gnu::always_inline]] inline ssize_t send_buffer(client_socket& socket, const void* data,
                                                  std::size_t size, int flags, const sockaddr* to,
                                                  socklen_t to_length, std::uint64_t cookie) {
  bool sent = false;
  if (allows_short_way<Compatible>(socket, flags)) [[likely]]
    burst::run<Compatible>(socket.sending(), [&](burst& open) __attribute__((always_inline)) {
      const iovec whole{const_cast<void*>(data), size};
      sent = send_short_way<Compatible>(socket, open, {&whole, 1}, to, to_length, {cookie});
    });
  if (sent) [[likely]]
    return static_cast<ssize_t>(size);
  iovec whole{const_cast<void*>(data), size};
  if (Compatible)
    return compatible::send(socket, {const_cast<sockaddr*>(to), to_length, &whole, 1}, flags,
                            cookie);
  return send_long_way(socket, {&whole, 1}, flags, to, to_length, {cookie});
}

[[gnu::noinline, gnu::flatten]] ssize_t
send_buffer_compatibly(client_socket& socket, const void* data, std::size_t size, int flags,
                       const sockaddr* to, socklen_t to_length, std::uint64_t cookie) {
  return send_buffer<true>(socket, data, size, flags, to, to_length, cookie);
}

[[gnu::always_inline]] inline ssize_t send_buffer(int fd, const void* data, std::size_t size,
                                                  int flags, const sockaddr* to,
                                                  socklen_t to_length, std::uint64_t cookie) {
  return with_socket(fd, [=](client_socket& socket) __attribute__((always_inline)) {
    if (socket.is_compatible()) [[unlikely]]
      return send_buffer_compatibly(socket, data, size, flags, to, to_length, cookie);
    return send_buffer<false>(socket, data, size, flags, to, to_length, cookie);
  });
}

int take_extra(int type, byte_view data, extras& given) {
  if (data.size() != sizeof(std::uint64_t))
    return fail(EINVAL, "cannot send: a control message does not hold 8 bytes");
  const auto value = read_at<std::uint64_t>(data.data(), 0);
  if (type == RDSD_CMSG_COOKIE) {
    given.cookie = value;
    return 0;
  }
  if (type != RDSD_CMSG_DEADLINE_MS)
    return fail(EINVAL, "cannot send: a control message is of an unknown type");
  const auto deadline = deadline_after(value);
  if (!deadline)
    return -1;
  given.deadline = *deadline;
  return 0;
}

[[gnu::noinline]] int read_extras(const msghdr& message, extras& given, linux_extras& others) {
  return for_each_control_message(message, [&](int type, byte_view data) {
    return linux_extras::knows(type) ? others.take(type, data) : take_extra(type, data, given);
  });
}

/// Whether the message's control messages, if it has any, allow the short way.
template <bool Compatible>
[[gnu::always_inline]] inline bool has_plain_extras(const msghdr& message, extras& given) {
  if (message.msg_controllen == 0)
    return true;
  linux_extras others;
  return !Compatible && read_extras(message, given, others) == 0 && others.is_empty();
}

/// Sends the first messages, as many as take the short way, and returns how many.
template <bool Compatible>
std::size_t send_burst(client_socket& socket, std::span<mmsghdr> messages, int flags) {
  std::size_t sent = 0;
  if (!allows_short_way<Compatible>(socket, flags))
    return 0;
  burst::run<Compatible>(socket.sending(), [&](burst& open) {
    for (auto& [message, length] : messages) {
      extras given;
      if (check_buffers(&message) != 0 || !has_plain_extras<Compatible>(message, given) ||
          !send_short_way<Compatible>(socket, open, buffers_of(message), message.msg_name,
                                      message.msg_namelen, given))
        return;
      length = static_cast<unsigned>(size_of(buffers_of(message)));
      ++sent;
    }
  });
  return sent;
}

ssize_t send_message_long_way(client_socket& socket, msghdr message, int flags) {
  if (check_buffers(&message) != 0)
    return -1;
  if (socket.is_compatible()) {
    // Linux cuts a long name short here, and refuses one in sendto.
    if (static_cast<int>(message.msg_namelen) > 0)
      message.msg_namelen = std::min<socklen_t>(message.msg_namelen, sizeof(sockaddr_storage));
    return compatible::send(socket, message, flags, 0);
  }
  extras given;
  linux_extras others;
  if (read_extras(message, given, others) != 0)
    return -1;
  return send_long_way(socket, buffers_of(message), flags, message.msg_name, message.msg_namelen,
                       given, others);
}

int send_batch(client_socket& socket, std::span<mmsghdr> messages, int flags) {
  std::size_t sent = 0;
  while (sent < messages.size()) {
    const auto rest = messages.subspan(sent);
    sent += socket.is_compatible() ? send_burst<true>(socket, rest, flags)
                                   : send_burst<false>(socket, rest, flags);
    if (sent == messages.size())
      break;
    const auto size = send_message_long_way(socket, messages[sent].msg_hdr, flags);
    if (size < 0)
      break;
    messages[sent++].msg_len = static_cast<unsigned>(size);
  }
  return sent != 0 || messages.empty() ? static_cast<int>(sent) : -1;
}

} // namespace

[[gnu::flatten]] ssize_t rds_sendto_cookie(int fd, const void* data, size_t size, int flags,
                                           const sockaddr* to, socklen_t to_length,
                                           uint64_t cookie) {
  return send_buffer(fd, data, size, flags, to, to_length, cookie);
}

[[gnu::flatten]] ssize_t rds_sendto(int fd, const void* data, size_t size, int flags,
                                    const sockaddr* to, socklen_t to_length) {
  return send_buffer(fd, data, size, flags, to, to_length, 0);
}

ssize_t rds_send(int fd, const void* data, size_t size, int flags) {
  return rds_sendto(fd, data, size, flags, nullptr, 0);
}

ssize_t rds_sendmsg(int fd, const msghdr* message, int flags) {
  return with_socket(fd, [&](client_socket& socket) -> ssize_t {
    if (check_buffers(message) != 0)
      return -1;
    mmsghdr only{*message, 0};
    return send_batch(socket, {&only, 1}, flags) == 1 ? ssize_t{only.msg_len} : -1;
  });
}

int rds_sendmmsg(int fd, mmsghdr* messages, unsigned count, int flags) {
  return with_socket(fd, [&](client_socket& socket) {
    const auto batch = batch_of(messages, count);
    return batch ? send_batch(socket, *batch, flags) : -1;
  });
}
