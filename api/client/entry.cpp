#include "api/client/entry.hpp"

#include "api/base/per_thread.hpp"

namespace rdsd::client {
namespace {

/// Not a string, so that reporting an error cannot throw.
using last_error = per_thread<std::array<char, 512>>;

int fail_with(int code, std::initializer_list<std::string_view> parts) {
  if (auto* text = last_error::get()) {
    std::size_t size = 0;
    for (const auto part : parts)
      size += part.copy(&(*text)[size], text->size() - 1 - size);
    (*text)[size] = '\0';
  }
  errno = code;
  return -1;
}

} // namespace

int fail(int code, std::string_view text) {
  return fail_with(code, {text});
}

int fail_waiting(int code, std::string_view awaited) {
  switch (code) {
  case EAGAIN:
    return fail_with(code, {"the call would have to wait for ", awaited});
  case ETIMEDOUT:
    return fail_with(code, {"time ran out waiting for ", awaited});
  case ENETDOWN:
    return fail(code, "the socket's daemon has gone away, or has dropped it");
  case EBADF:
    return fail_with(code, {"the socket was closed while waiting for ", awaited});
  case EDEADLK:
    return fail_with(code,
                     {"in this simulated cluster the call would wait for ever for ", awaited});
  default:
    return fail_with(code, {"interrupted while waiting for ", awaited});
  }
}

int attach(int fd) {
  const auto attached = attach_socket(fd);
  return attached ? 0 : fail(attached.error());
}

std::optional<endpoint> destination_from(const sockaddr* name, socklen_t length) {
  const auto where = endpoint::from(name, length);
  if (!where)
    fail(EINVAL, "the address is neither a whole sockaddr_in nor a whole sockaddr_in6");
  else if (!where->address.is_unicast())
    fail_with(EINVAL, {to_string(where->address), " is not a unicast address"});
  else if (where->address.is_link_local() && where->address.scope == 0)
    fail_with(EINVAL, {to_string(where->address), " is link-local and lacks a scope"});
  else
    return where;
  return std::nullopt;
}

void write_name(const endpoint& where, void* name, socklen_t* length) {
  const auto whole = where.to_socket_address();
  if (*length != 0)
    std::memcpy(name, whole.get(), std::min(*length, whole.length));
  *length = whole.length;
}

} // namespace rdsd::client

const char* rds_last_error(void) {
  const auto* text = rdsd::client::last_error::find();
  return text == nullptr ? "" : text->data();
}
