#pragma once

#include "api/client/entry.hpp"

#include <climits>

namespace rdsd::client {

/// These set the error and return -1 if a list of buffers is unusable.
inline int check_buffers(const msghdr* message) {
  if (message == nullptr || (message->msg_iov == nullptr && message->msg_iovlen != 0))
    return fail(EFAULT, "the message or its list of buffers is a null pointer");
  if (message->msg_iovlen > IOV_MAX)
    return fail(EMSGSIZE, "the message has more than IOV_MAX buffers");
  return 0;
}

inline int check_buffers(std::span<const iovec> parts) {
  for (const auto& part : parts)
    if (part.iov_base == nullptr && part.iov_len != 0) [[unlikely]]
      return fail(EFAULT, "a buffer is a null pointer");
  return 0;
}

} // namespace rdsd::client
