#include "integration/harness/network.hpp"

#include "integration/harness/verdict.hpp"

#include <fcntl.h>
#include <linux/ipv6.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/ioctl.h>

#include <atomic>
#include <cstring>
#include <iostream>
#include <random>

std::ostream& rdsd::operator<<(std::ostream& out, const endpoint& where) {
  return out << to_string(where);
}

namespace rdsd::harness {
namespace {

/// Empty if the address cannot be bound.
unique_fd try_tcp_bind(const endpoint& where) {
  unique_fd fd{
      checked(::socket(where.address.is_v4() ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0),
              "cannot make a TCP socket")};
  const int on = 1;
  ::setsockopt(fd.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  ::setsockopt(fd.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const auto name = where.to_socket_address();
  return ::bind(fd.get(), name.get(), name.length) == 0 ? std::move(fd) : unique_fd{};
}

unique_fd tcp_bind(const endpoint& where) {
  auto fd = try_tcp_bind(where);
  checked(fd.get(), "cannot bind TCP " + to_string(where));
  return fd;
}

/// Leaves the caller in a new network namespace, with the right to configure it.
void leave_host_network() {
  if (::unshare(CLONE_NEWNET) == 0)
    return;
  const auto user = std::to_string(::geteuid());
  const auto group = std::to_string(::getegid());
  checked(::unshare(CLONE_NEWUSER | CLONE_NEWNET), "cannot make a network namespace");
  write_file("/proc/self/setgroups", "deny");
  write_file("/proc/self/uid_map", user + ' ' + user + " 1");
  write_file("/proc/self/gid_map", group + ' ' + group + " 1");
}

void set_up_loopback(const std::vector<ip_address>& addresses) {
  const unique_fd handle{checked(::socket(AF_INET6, SOCK_DGRAM, 0), "cannot use IPv6")};
  ifreq interface{};
  std::memcpy(interface.ifr_name, "lo", 2);
  interface.ifr_flags = IFF_UP;
  checked(::ioctl(handle.get(), SIOCSIFFLAGS, &interface), "cannot bring lo up");
  for (const auto& each : addresses) {
    in6_ifreq request{.ifr6_prefixlen = 128,
                      .ifr6_ifindex = static_cast<int>(::if_nametoindex("lo"))};
    std::memcpy(&request.ifr6_addr, each.bytes.data(), each.bytes.size());
    checked(::ioctl(handle.get(), SIOCSIFADDR, &request), "cannot add " + to_string(each));
    wait_for("an address to become usable", [&] { return bool{try_tcp_bind({each, 0})}; });
  }
}

} // namespace

ip_address address_of(std::string_view text) {
  return value_of(ip_address::parse(text));
}

ip_address fresh_loopback_address() {
  // 127.0/16 and 127.1/16 are left to people, and 127.255/16 holds the broadcast address.
  constexpr std::uint32_t first = 0x7f020000;
  constexpr std::uint32_t count = 0x7fff0000 - first;
  static std::atomic<std::uint32_t> next{std::random_device{}() % count};
  return ip_address::from(in_addr{htonl(first + (next++ % count))});
}

unique_fd tcp_listen(const endpoint& where) {
  auto fd = tcp_bind(where);
  checked(::listen(fd.get(), SOMAXCONN), "cannot listen on " + to_string(where));
  return fd;
}

endpoint tcp_local_endpoint(int fd) {
  socket_address name;
  checked(::getsockname(fd, name.get(), &name.length), "cannot name a TCP socket");
  return endpoint::from(name.get(), name.length).value_or(endpoint{});
}

unique_fd tcp_connect(const ip_address& from, const endpoint& to) {
  auto fd = tcp_bind({from, 0});
  const auto name = to.to_socket_address();
  return ::connect(fd.get(), name.get(), name.length) == 0 ? std::move(fd) : unique_fd{};
}

bool private_network::is_available() {
  static const bool available = child_process{"namespace probe",
                                              [] {
                                                leave_host_network();
                                                set_up_loopback({});
                                              }}
                                    .wait() == 0;
  return available;
}

private_network::private_network(const std::vector<ip_address>& addresses)
    : holder_("private network", [&] {
        // An inherited descriptor would keep one of the test's sockets open.
        ::closefrom(STDERR_FILENO + 1);
        leave_host_network();
        set_up_loopback(addresses);
        std::cout << "ready\n" << std::flush;
        ::pause();
      }) {
  wait_for("a private network", [&] { return !holder_.output().empty() || !holder_.running(); });
  if (!holder_.running())
    throw std::runtime_error{"cannot make a private network"};
}

void private_network::enter() const {
  const auto join = [&](const char* kind) {
    const auto path = "/proc/" + std::to_string(holder_.pid()) + "/ns/" + kind;
    const unique_fd space{checked(::open(path.c_str(), O_RDONLY | O_CLOEXEC), path)};
    return ::setns(space.get(), 0);
  };
  if (join("net") == 0)
    return;
  checked(join("user"), "cannot enter the user namespace");
  checked(join("net"), "cannot enter the private network");
}

} // namespace rdsd::harness
