#include "api/client/compatible/addresses.hpp"

#include "api/client/compatible/options.hpp"

namespace rdsd::client::compatible {

int check_name(const void* name, socklen_t length) {
  if (length > sizeof(sockaddr_storage))
    return fail(EINVAL, "the address is longer than any can be");
  return length == 0 || is_plausible(name) ? 0 : fail(EFAULT, "the address is a bad pointer");
}

int check_bind(const sockaddr* name, socklen_t length) {
  if (check_name(name, length) != 0)
    return -1;
  const auto where = endpoint::from(name, length);
  return where && where->address.is_wildcard()
             ? fail(EINVAL, "cannot bind: a compatible socket has no wildcard address")
             : 0;
}

int fail_bind(client_socket& socket, failure why) {
  auto& chosen = socket.state().chosen_transport;
  if (why.code == EADDRNOTAVAIL && chosen != 0)
    why.code = ENOPROTOOPT;
  else if ((why.code == EADDRINUSE || why.code == EINVAL) && !socket.bound())
    chosen = 0;
  return fail(why);
}

int cancel(client_socket& socket, const void* name, socklen_t length) {
  const auto bound = socket.bound();
  if (!bound)
    return fail(ENOTCONN, "cannot cancel: the socket is not bound");
  if (length < sizeof(sockaddr_in))
    return fail(EINVAL, "cannot cancel: the address is cut off");
  if (!is_plausible(name))
    return fail(EFAULT, "cannot cancel: the address is a bad pointer");
  // The length alone says which family it is, and a scope is not looked at.
  const bool is_v6 = length >= sizeof(sockaddr_in6);
  socket_address copy{.length =
                          is_v6 ? socklen_t{sizeof(sockaddr_in6)} : socklen_t{sizeof(sockaddr_in)}};
  std::memcpy(&copy.storage, name, copy.length);
  copy.storage.sin6_family = is_v6 ? AF_INET6 : AF_INET;
  if (is_v6 && bound->address.scope != 0)
    copy.storage.sin6_scope_id = bound->address.scope;
  const auto address = endpoint::from(copy.get(), copy.length)->address;
  if (!address.is_unicast() || (address.is_link_local() && address.scope == 0))
    return 0; // Nothing can have been sent there.
  if (rds_cancel(socket.fd(), copy.get(), copy.length) != 0)
    return -1;
  settle_writability(socket);
  return 0;
}

} // namespace rdsd::client::compatible
