#pragma once

#include "api/client/entry.hpp"

#include <climits>

namespace rdsd::client {

/// These set the error and return -1 if a list of buffers is unusable.
inline int check_buffers(const msghdr* message) {
  if (!is_plausible(message) || (!is_plausible(message->msg_iov) && message->msg_iovlen != 0))
    return fail(EFAULT, "the message or its list of buffers is a bad pointer");
  if (message->msg_iovlen > IOV_MAX)
    return fail(EMSGSIZE, "the message has more than IOV_MAX buffers");
  return 0;
}

inline int check_buffers(std::span<const iovec> parts) {
  for (const auto& part : parts)
    if (!is_plausible(part.iov_base) && part.iov_len != 0) [[unlikely]]
      return fail(EFAULT, "a buffer is a bad pointer");
  return 0;
}

inline std::span<const iovec> buffers_of(const msghdr& message) {
  return {message.msg_iov, message.msg_iovlen};
}

/// More than `max_datagram_bytes` if it is too much, however much that is.
inline std::size_t size_of(std::span<const iovec> parts) {
  std::size_t size = 0;
  for (const auto& part : parts)
    size += std::min<std::size_t>(part.iov_len, max_datagram_bytes + 1);
  return size;
}

/// As many of the messages as one call takes. Sets the error if they are unusable.
inline std::optional<std::span<mmsghdr>> batch_of(mmsghdr* messages, unsigned count) {
  if (is_plausible(messages) || count == 0)
    return std::span{messages, std::min<unsigned>(count, RDSD_MAX_BATCH)};
  fail(EFAULT, "the list of messages is a bad pointer");
  return std::nullopt;
}

} // namespace rdsd::client
