// Making, naming and closing sockets.
#include "api/client/compatible/addresses.hpp"
#include "api/client/embedding.hpp"
#include "api/client/entry.hpp"
#include "api/client/options/class_choice.hpp"
#include "api/client/options/partition_options.hpp"
#include "api/client/patience.hpp"
#include "api/client/waiting.hpp"

#include <fcntl.h>
#include <linux/rds.h>

#include <tuple>

using namespace rdsd;
using namespace rdsd::client;

namespace {

bool scopes_clash(const std::optional<endpoint>& known, const endpoint& other) {
  return known && known->address.scope != 0 && other.address.scope != 0 &&
         known->address.scope != other.address.scope;
}

int check_name_buffer(const sockaddr* name, const socklen_t* length) {
  if (!is_plausible(length) || (!is_plausible(name) && *length != 0))
    return fail(EFAULT, "there is no buffer for the address");
  return static_cast<int>(*length) < 0 ? fail(EINVAL, "the buffer's length is negative") : 0;
}

} // namespace

int rds_socket(int domain, int type, int protocol) {
  if (domain != AF_RDS)
    return fail(EAFNOSUPPORT, "the domain must be AF_RDS");
  if ((type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) != SOCK_SEQPACKET || protocol != 0)
    return fail(ESOCKTNOSUPPORT, "the type must be SOCK_SEQPACKET, and the protocol 0");
  return rdsd_private_socket({}, type - SOCK_SEQPACKET);
}

int rdsd_private_socket(const std::string& path, int type_flags) {
  if ((type_flags & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) != 0)
    return fail(EINVAL, "the only flags are SOCK_NONBLOCK and SOCK_CLOEXEC");
  return guarded([&] {
    if (!default_poll_us())
      return fail(default_poll_us().error());
    const auto fd = open_socket(path);
    if (!fd)
      return fail(fd.error());
    if (take_class_from_environment(*fd) != 0) {
      const int error = errno;
      std::ignore = close_socket(*fd);
      errno = error;
      return -1;
    }
    if ((type_flags & SOCK_CLOEXEC) == 0)
      fcntl(*fd, F_SETFD, 0);
    if ((type_flags & SOCK_NONBLOCK) != 0)
      fcntl(*fd, F_SETFL, O_NONBLOCK);
    return *fd;
  });
}

int rds_bind(int fd, const sockaddr* address, socklen_t length) {
  return with_socket(fd, [&](client_socket& socket) {
    if (socket.is_compatible() && compatible::check_bind(address, length) != 0)
      return -1;
    const auto where = endpoint::from(address, length);
    if (!where || (!where->address.is_wildcard() && !destination_from(address, length)))
      return where ? -1
                   : fail(EINVAL, "cannot bind: the address is not IPv4 or IPv6, or is cut off");
    if (socket.bound())
      return fail(EINVAL, "cannot bind " + to_string(*where) + ": the socket is bound already");
    if (scopes_clash(socket.peer(), *where))
      return fail(EINVAL, "cannot bind: the socket is connected through another interface");
    if (choose_default_partition(socket) != 0)
      return -1;
    const bool needs_rdma = socket.state().chosen_transport == RDS_TRANS_IB + 1;
    const auto done =
        socket.ask(control::verb::bind, *where, needs_rdma ? control::bind_needs_rdma : 0);
    if (done)
      return 0;
    return socket.is_compatible() ? compatible::fail_bind(socket, done.error())
                                  : fail(done.error());
  });
}

int rds_connect(int fd, const sockaddr* address, socklen_t length) {
  return with_socket(fd, [&](client_socket& socket) {
    if (socket.is_compatible() && compatible::check_name(address, length) != 0)
      return -1;
    if (address == nullptr || length < sizeof(sa_family_t))
      return fail(EINVAL, "cannot connect: there is no address");
    if (address->sa_family != AF_INET && address->sa_family != AF_INET6)
      return fail(EAFNOSUPPORT, "cannot connect: the address is neither IPv4 nor IPv6");
    if (const auto any = endpoint::from(address, length); any && !any->address.is_unicast()) {
      const int v4_error = any->address.is_wildcard() ? EDESTADDRREQ : EINVAL;
      return fail(address->sa_family == AF_INET ? v4_error : EPROTOTYPE,
                  "cannot connect: " + to_string(any->address) + " is not a unicast address");
    }
    const auto peer = destination_from(address, length);
    if (!peer)
      return -1;
    if (scopes_clash(socket.bound(), *peer))
      return fail(EINVAL, "cannot connect: the socket is bound to another interface");
    socket.sending().connect(*peer);
    return 0;
  });
}

int rds_getsockname(int fd, sockaddr* address, socklen_t* length) {
  return with_socket(fd, [&](client_socket& socket) {
    if (check_name_buffer(address, length) != 0)
      return -1;
    if (const auto bound = socket.bound()) {
      write_name(*bound, address, length);
    } else if (const auto peer = socket.peer()) {
      write_name({peer->address.wildcard()}, address, length);
    } else {
      std::fill_n(reinterpret_cast<char*>(address),
                  std::min<std::size_t>(*length, sizeof(sockaddr_in)), '\0');
      *length = sizeof(sockaddr_in);
    }
    return 0;
  });
}

int rds_getpeername(int fd, sockaddr* address, socklen_t* length) {
  return with_socket(fd, [&](client_socket& socket) {
    const auto peer = socket.peer();
    if (!peer)
      return fail(ENOTCONN, "the socket is not connected");
    if (check_name_buffer(address, length) != 0)
      return -1;
    write_name(*peer, address, length);
    return 0;
  });
}

int rds_source_for(const sockaddr* to, socklen_t to_length, sockaddr* source,
                   socklen_t* source_length) {
  return guarded([&] {
    const auto destination = destination_from(to, to_length);
    if (!destination || check_name_buffer(source, source_length) != 0)
      return -1;
    const auto got = through_restarts([&] {
      return control::ask_daemon(
          {}, {.what = control::verb::source_for, .address = destination->address});
    });
    if (!got)
      return fail(got.error());
    write_name({got->content.address}, source, source_length);
    return 0;
  });
}

int rds_is_socket(int fd) {
  const int error = errno;
  const bool is_ours = control::has_node_end(fd);
  errno = error;
  return is_ours ? 1 : 0;
}

int rds_close(int fd) {
  return guarded([fd] {
    const auto closed = close_socket(fd);
    return closed ? 0 : fail(closed.error());
  });
}
