// How <rdsd/socket.hpp> fills in the C interface's structures. Not for direct use.
// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <rdsd/types.hpp>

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

/// False, with errno set, if the datagram was not accepted.
inline bool send_parts(int fd, iovec* parts, std::size_t count, const endpoint* to,
                       send_options options, int flags) {
  const sockaddr* name = to != nullptr ? to->data() : nullptr;
  const socklen_t length = to != nullptr ? to->size() : 0;
  const std::uint64_t cookie = options.cookie;
  const int deadline_ms = options.deadline.milliseconds();
  if (count == 1 && deadline_ms < 0)
    return rds_sendto_cookie(fd, parts->iov_base, parts->iov_len, flags, name, length, cookie) >= 0;

  alignas(cmsghdr) std::array<char, 2 * CMSG_SPACE(sizeof cookie)> control{};
  msghdr message{};
  message.msg_name = const_cast<sockaddr*>(name);
  message.msg_namelen = length;
  message.msg_iov = parts;
  message.msg_iovlen = count;
  message.msg_control = control.data();
  const auto attach = [&](int type, std::uint64_t value) {
    auto* header = reinterpret_cast<cmsghdr*>(control.data() + message.msg_controllen);
    header->cmsg_level = SOL_RDS;
    header->cmsg_type = type;
    header->cmsg_len = CMSG_LEN(sizeof value);
    std::memcpy(CMSG_DATA(header), &value, sizeof value);
    message.msg_controllen += CMSG_SPACE(sizeof value);
  };
  attach(RDSD_CMSG_COOKIE, cookie);
  if (deadline_ms >= 0)
    attach(RDSD_CMSG_DEADLINE_MS, static_cast<std::uint64_t>(deadline_ms));
  return rds_sendmsg(fd, &message, flags) >= 0;
}

/// Empty if `flags` forbid waiting and no datagram is there.
inline std::optional<received> receive_parts(int fd, iovec* parts, std::size_t count, int flags) {
  sockaddr_storage name;
  alignas(cmsghdr) std::array<char, 256> control;
  msghdr message{};
  message.msg_name = &name;
  message.msg_namelen = sizeof name;
  message.msg_iov = parts;
  message.msg_iovlen = count;
  message.msg_control = control.data();
  message.msg_controllen = control.size();
  const ssize_t length = rds_recvmsg(fd, &message, flags | MSG_TRUNC);
  if (length < 0 && errno == EAGAIN && (flags & MSG_DONTWAIT) != 0)
    return std::nullopt;
  if (length < 0)
    throw_last_error();

  std::size_t room = 0;
  for (std::size_t i = 0; i < count; ++i)
    room += parts[i].iov_len;
  const auto full_size = static_cast<std::size_t>(length);
  received got{std::min(room, full_size), full_size,
               endpoint{reinterpret_cast<sockaddr*>(&name), message.msg_namelen}};
  for (cmsghdr* each = CMSG_FIRSTHDR(&message); each != nullptr; each = CMSG_NXTHDR(&message, each))
    if (each->cmsg_level == SOL_RDS && each->cmsg_type == RDSD_CMSG_SENDER_ID)
      std::memcpy(&got.sender_id, CMSG_DATA(each), sizeof got.sender_id);
  return got;
}

} // namespace rds::detail
