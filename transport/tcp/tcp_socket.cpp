#include "transport/tcp/tcp_socket.hpp"

#include <linux/filter.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

namespace rdsd::tcp {
namespace {

void set_option(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, &value, sizeof value);
}

unique_fd open_socket(const ip_address& family) {
  return unique_fd{
      socket(family.is_v4() ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
}

bool bind_to(int socket, const endpoint& where) {
  const auto name = where.to_socket_address();
  return bind(socket, name.get(), name.length) == 0;
}

/// Returns an empty descriptor, with errno set, on failure.
unique_fd bind_listener(const endpoint& where) {
  auto socket = open_socket(where.address);
  if (!socket)
    return socket;
  set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  if (!where.address.is_v4())
    set_option(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, 1);
  return bind_to(socket.get(), where) ? std::move(socket) : unique_fd{};
}

result<std::size_t> transferred(ssize_t size, std::string_view action) {
  if (size >= 0)
    return static_cast<std::size_t>(size);
  if (errno == EAGAIN || errno == EINTR)
    return std::size_t{0};
  return system_failure(action);
}

} // namespace

result<unique_fd> listen(const endpoint& where) {
  auto socket = bind_listener(where);
  if (socket && ::listen(socket.get(), SOMAXCONN) == 0)
    return socket;
  const int error = errno;
  const auto action = "cannot listen on " + to_string(where);
  if (error == EADDRINUSE)
    return failure{error,
                   action + ": it is in use, by another rdsd or the kernel's rds_tcp module"};
  return system_failure(action, error);
}

bool is_free(const endpoint& where) {
  return bind_listener(where) || errno != EADDRINUSE;
}

result<unique_fd> connect(const ip_address& from, const endpoint& to, std::uint8_t dscp) {
  const auto failed = [&to] {
    const int error = errno;
    return system_failure("cannot connect to " + to_string(to), error);
  };
  auto socket = open_socket(to.address);
  if (!socket)
    return failed();
  tune(socket.get());
  if (dscp != 0)
    mark(socket.get(), dscp);
  // Addresses travel in the protocol, so where ours cannot reach the peer any other will do.
  if (from.is_v4() == to.address.is_v4() && from.is_loopback() == to.address.is_loopback()) {
    set_option(socket.get(), IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
    bind_to(socket.get(), {from, 0});
  }
  const auto name = to.to_socket_address();
  if (::connect(socket.get(), name.get(), name.length) != 0 && errno != EINPROGRESS)
    return failed();
  return socket;
}

void tune(int socket) {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  // An idle link to a host that has vanished ends after a minute.
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, 3);
}

void mark(int socket, std::uint8_t dscp) {
  // Only that of the socket's family has an effect. The two low bits are TCP's, for ECN.
  set_option(socket, IPPROTO_IP, IP_TOS, dscp << 2);
  set_option(socket, IPPROTO_IPV6, IPV6_TCLASS, dscp << 2);
}

void limit_unsent(int socket, std::size_t bytes) {
  set_option(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, static_cast<int>(bytes));
}

std::size_t unsent(int socket) {
  int bytes = 0;
  return ioctl(socket, SIOCOUTQNSD, &bytes) == 0 ? static_cast<std::size_t>(bytes) : 0;
}

void give_up_after(int socket, std::chrono::milliseconds silence) {
  set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, static_cast<int>(silence.count()));
}

void end_output(int socket) {
  shutdown(socket, SHUT_WR);
}

void drop_arrivals(int socket) {
  sock_filter keep_nothing{BPF_RET | BPF_K, 0, 0, 0};
  const sock_fprog program{1, &keep_nothing};
  setsockopt(socket, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program);
}

result<std::pair<endpoint, endpoint>> ends_of(int socket) {
  int error = 0;
  socklen_t length = sizeof error;
  getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &length);
  if (error == ECONNRESET || error == EPIPE)
    error = 0;
  socket_address local;
  if (error == 0 && getsockname(socket, local.get(), &local.length) != 0)
    error = errno;
  // Unlike getpeername, this still answers after a reset. It wants the exact length.
  auto remote = local;
  if (error == 0 && getsockopt(socket, SOL_SOCKET, SO_PEERNAME, remote.get(), &remote.length) != 0)
    error = errno;
  if (error != 0)
    return system_failure("cannot connect", error);
  return std::pair{endpoint::from(local.get(), local.length).value_or(endpoint{}),
                   endpoint::from(remote.get(), remote.length).value_or(endpoint{})};
}

result<std::size_t> read(int socket, std::span<std::byte> buffer) {
  const auto size = recv(socket, buffer.data(), buffer.size(), 0);
  if (size == 0)
    return failure{ECONNRESET, "the peer closed it"};
  return transferred(size, "cannot read");
}

result<std::size_t> write(int socket, std::span<const iovec> parts) {
  const msghdr message{.msg_iov = const_cast<iovec*>(parts.data()), .msg_iovlen = parts.size()};
  return transferred(sendmsg(socket, &message, MSG_NOSIGNAL), "cannot write");
}

} // namespace rdsd::tcp
