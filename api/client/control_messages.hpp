#pragma once

#include "api/client/entry.hpp"

#include <cstring>

/// Reading and writing the control buffer of a `msghdr`, which need not be aligned.
namespace rdsd::client {

/// Calls `take(type, data)` for each message at level SOL_RDS, for as long as it returns 0.
template <class Take>
int for_each_control_message(const msghdr& message, Take take) {
  const auto* bytes = static_cast<const std::byte*>(message.msg_control);
  const std::size_t size = bytes == nullptr ? 0 : message.msg_controllen;
  if (size != 0 && !is_plausible(bytes))
    return fail(EFAULT, "cannot send: the control buffer is a bad pointer");
  for (std::size_t at = 0; at + sizeof(cmsghdr) <= size;) {
    cmsghdr entry{};
    std::memcpy(&entry, bytes + at, sizeof entry);
    if (entry.cmsg_len < sizeof entry || entry.cmsg_len > size - at)
      return fail(EINVAL, "cannot send: a control message has an impossible length");
    if (entry.cmsg_level == SOL_RDS &&
        take(entry.cmsg_type, byte_view{bytes + at + CMSG_LEN(0), entry.cmsg_len - CMSG_LEN(0)}) !=
            0)
      return -1;
    at += CMSG_ALIGN(entry.cmsg_len);
  }
  return 0;
}

/// Empty if `data` is too short.
template <class T>
std::optional<T> control_value(byte_view data) {
  if (data.size() < sizeof(T))
    return std::nullopt;
  T value;
  std::memcpy(&value, data.data(), sizeof value);
  return value;
}

/// Fills a control buffer as Linux does: what does not fit is cut off, and MSG_CTRUNC says so.
class control_writer {
public:
  /// `capacity` is what `msg_controllen` was when the call began.
  control_writer(msghdr& message, std::size_t capacity)
      : message_(message), capacity_(is_plausible(message.msg_control) ? capacity : 0) {
    message.msg_controllen = 0;
  }

  std::size_t room() const { return capacity_ - message_.msg_controllen; }

  template <class T>
  void add(int level, int type, const T& value) {
    const auto size = std::min<std::size_t>(CMSG_LEN(sizeof value), room());
    if (size < CMSG_LEN(sizeof value))
      message_.msg_flags |= MSG_CTRUNC;
    if (size < CMSG_LEN(0))
      return;
    auto* place = static_cast<std::byte*>(message_.msg_control) + message_.msg_controllen;
    const cmsghdr entry{size, level, type};
    std::memcpy(place, &entry, sizeof entry);
    std::memcpy(place + CMSG_LEN(0), &value, size - CMSG_LEN(0));
    message_.msg_controllen += std::min<std::size_t>(CMSG_SPACE(sizeof value), room());
  }

private:
  msghdr& message_;
  std::size_t capacity_;
};

} // namespace rdsd::client
