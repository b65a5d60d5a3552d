// How <rdsd/socket.hpp> fills in the C interface's structures. Not for direct use.
// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <rdsd/types.hpp>

#include <algorithm>
#include <optional>

namespace rds::detail {

/// An unbound socket has no address, and some events come without one.
inline endpoint endpoint_or_default(const sockaddr* name, socklen_t length) {
  return length == 0 || name->sa_family == AF_UNSPEC ? endpoint{} : endpoint{name, length};
}

template <class Call>
endpoint ask_for_endpoint(Call call) {
  sockaddr_storage storage{};
  auto* name = reinterpret_cast<sockaddr*>(&storage);
  socklen_t length = sizeof storage;
  checked(call(name, &length));
  return endpoint_or_default(name, length);
}

/// Room for what goes with a datagram, either way.
struct alignas(cmsghdr) control_room {
  std::array<char, 4 * CMSG_SPACE(sizeof(std::uint64_t))> bytes;
};

inline msghdr message_to_send(const iovec* parts, std::size_t count, const endpoint* to,
                              send_options options, control_room& control) {
  msghdr message{};
  message.msg_name = to != nullptr ? const_cast<sockaddr*>(to->data()) : nullptr;
  message.msg_namelen = to != nullptr ? to->size() : 0;
  message.msg_iov = const_cast<iovec*>(parts);
  message.msg_iovlen = count;
  message.msg_control = control.bytes.data();
  const auto attach = [&](int type, std::uint64_t value) {
    auto* header = reinterpret_cast<cmsghdr*>(control.bytes.data() + message.msg_controllen);
    header->cmsg_level = SOL_RDS;
    header->cmsg_type = type;
    header->cmsg_len = CMSG_LEN(sizeof value);
    std::memcpy(CMSG_DATA(header), &value, sizeof value);
    message.msg_controllen += CMSG_SPACE(sizeof value);
  };
  if (options.cookie != 0)
    attach(RDSD_CMSG_COOKIE, options.cookie);
  if (const int deadline_ms = options.deadline.milliseconds(); deadline_ms >= 0)
    attach(RDSD_CMSG_DEADLINE_MS, static_cast<std::uint64_t>(deadline_ms));
  return message;
}

/// False, with errno set, if the datagram was not accepted.
inline bool send_parts(int fd, iovec* parts, std::size_t count, const endpoint* to,
                       send_options options, int flags) {
  if (count == 1 && options.deadline.milliseconds() < 0)
    return rds_sendto_cookie(fd, parts->iov_base, parts->iov_len, flags,
                             to != nullptr ? to->data() : nullptr, to != nullptr ? to->size() : 0,
                             options.cookie) >= 0;
  control_room control;
  const msghdr message = message_to_send(parts, count, to, options, control);
  return rds_sendmsg(fd, &message, flags) >= 0;
}

/// How many datagrams of a batch go into one call of the C interface.
inline constexpr std::size_t batch_size = 64;

/// Returns how many were accepted. If that is none, errno says why.
inline std::size_t send_batch(int fd, std::span<const outgoing> datagrams, int flags) {
  std::array<mmsghdr, batch_size> messages;
  std::array<control_room, batch_size> controls;
  for (std::size_t sent = 0;;) {
    const auto count = std::min(batch_size, datagrams.size() - sent);
    for (std::size_t i = 0; i < count; ++i) {
      const auto& [payload, to, options] = datagrams[sent + i];
      messages[i].msg_hdr =
          message_to_send(reinterpret_cast<const iovec*>(&payload), 1, &to, options, controls[i]);
    }
    const int taken = rds_sendmmsg(fd, messages.data(), static_cast<unsigned>(count), flags);
    sent += static_cast<std::size_t>(std::max(taken, 0));
    if (taken != static_cast<int>(batch_size))
      return sent;
  }
}

/// What a message to receive points to, apart from its buffers.
struct message_room {
  sockaddr_in6 name;
  control_room control;

  msghdr message(const iovec* parts, std::size_t count) {
    msghdr empty{};
    empty.msg_name = &name;
    empty.msg_namelen = sizeof name;
    empty.msg_iov = const_cast<iovec*>(parts);
    empty.msg_iovlen = count;
    empty.msg_control = control.bytes.data();
    empty.msg_controllen = control.bytes.size();
    return empty;
  }
};

inline received summary_of(msghdr& message, std::size_t full_size) {
  std::size_t room = 0;
  for (std::size_t i = 0; i < message.msg_iovlen; ++i)
    room += message.msg_iov[i].iov_len;
  received got{std::min(room, full_size), full_size,
               endpoint{static_cast<sockaddr*>(message.msg_name), message.msg_namelen}};
  for (cmsghdr* each = CMSG_FIRSTHDR(&message); each != nullptr; each = CMSG_NXTHDR(&message, each))
    if (each->cmsg_level == SOL_RDS && each->cmsg_type == RDSD_CMSG_SENDER_ID)
      std::memcpy(&got.sender_id, CMSG_DATA(each), sizeof got.sender_id);
  return got;
}

/// Whether a receiving call got something. It throws unless `flags` forbade the wait for that.
inline bool has_received(ssize_t returned, int flags) {
  if (returned < 0 && (errno != EAGAIN || (flags & MSG_DONTWAIT) == 0))
    throw_last_error();
  return returned >= 0;
}

/// Linux's notifications, such as RDS_CONG_MONITOR asks for, come from no address.
inline bool is_notification(const msghdr& message) {
  return message.msg_namelen == 0;
}

/// Empty if `flags` forbid waiting and no datagram is there.
inline std::optional<received> receive_parts(int fd, iovec* parts, std::size_t count, int flags) {
  for (message_room room;;) {
    msghdr message = room.message(parts, count);
    const ssize_t length = rds_recvmsg(fd, &message, flags | MSG_TRUNC);
    if (!has_received(length, flags))
      return std::nullopt;
    if (!is_notification(message))
      return summary_of(message, static_cast<std::size_t>(length));
  }
}

/// Returns the part of `results` that it has filled.
inline std::span<received> receive_batch(int fd, std::span<const mutable_buffer> buffers,
                                         std::span<received> results, int flags) {
  std::array<mmsghdr, batch_size> messages;
  std::array<message_room, batch_size> rooms;
  const auto count = std::min({batch_size, buffers.size(), results.size()});
  int taken = 0;
  do {
    for (std::size_t i = 0; i < count; ++i)
      messages[i].msg_hdr = rooms[i].message(reinterpret_cast<const iovec*>(&buffers[i]), 1);
    taken = rds_recvmmsg(fd, messages.data(), static_cast<unsigned>(count),
                         flags | MSG_TRUNC | MSG_WAITFORONE, nullptr);
  } while (taken == 1 && is_notification(messages[0].msg_hdr)); // One never has company.
  results = results.first(has_received(taken, flags) ? static_cast<std::size_t>(taken) : 0);
  for (std::size_t i = 0; i < results.size(); ++i)
    results[i] = summary_of(messages[i].msg_hdr, messages[i].msg_len);
  return results;
}

} // namespace rds::detail
