#include "actors/os/machine.hpp"

#include <ifaddrs.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

#include <bit>
#include <fstream>

namespace rdsd {
namespace {

/// IFF_LOWER_UP, which the C library's headers lack. It follows the carrier without delay.
constexpr unsigned has_carrier = 1U << 16;

rail rail_at(const ip_address& address, const ifaddrs& interface) {
  rail found{address};
  if (const auto mask = endpoint::from(interface.ifa_netmask, sizeof(sockaddr_in6))) {
    int bits = address.is_v4() ? 96 : 0;
    for (const auto each : std::span{mask->address.bytes}.last(address.is_v4() ? 4 : 16))
      bits += std::popcount(each);
    found.subnet_bits = static_cast<std::uint8_t>(bits);
  }
  if ((interface.ifa_flags & IFF_LOOPBACK) == 0)
    found.device = if_nametoindex(interface.ifa_name);
  found.up = (interface.ifa_flags & IFF_UP) != 0 &&
             (interface.ifa_flags & (has_carrier | IFF_LOOPBACK)) != 0;
  return found;
}

} // namespace

bool machine::has(const ip_address& address) {
  if (address.is_v4() && address.is_loopback())
    return true;
  if (std::chrono::steady_clock::now() >= stale_at_)
    refresh();
  return addresses_.contains(address);
}

void machine::refresh() {
  ifaddrs* list = nullptr;
  if (getifaddrs(&list) != 0)
    return;
  addresses_.clear();
  for (const ifaddrs* each = list; each != nullptr; each = each->ifa_next)
    if (const auto found = endpoint::from(each->ifa_addr, sizeof(sockaddr_in6)))
      addresses_.try_emplace(found->address, rail_at(found->address, *each));
  freeifaddrs(list);
  stale_at_ = std::chrono::steady_clock::now() + std::chrono::seconds{1};
}

rail machine::describe(const ip_address& address) {
  const auto found = addresses_.find(address);
  return found != addresses_.end() ? found->second : rail{.address = address, .up = has(address)};
}

unique_fd machine::subscribe() {
  unique_fd news{socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE)};
  const sockaddr_nl name{.nl_family = AF_NETLINK,
                         .nl_groups = RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR};
  if (!news || bind(news.get(), reinterpret_cast<const sockaddr*>(&name), sizeof name) != 0)
    return {};
  return news;
}

/// What has changed is found by looking again, so it does not matter if news was lost.
void machine::discard_news(int subscription) {
  for (int i = 0; i < 256; ++i)
    if (recv(subscription, nullptr, 0, 0) < 0 && errno != ENOBUFS)
      return;
}

result<ip_address> machine::route_to(const ip_address& destination) {
  // Connecting a UDP socket sends nothing.
  const auto name = endpoint{destination, 1}.to_socket_address();
  const unique_fd probe{socket(name.storage.sin6_family, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  socket_address source;
  if (!probe || connect(probe.get(), name.get(), name.length) != 0 ||
      getsockname(probe.get(), source.get(), &source.length) != 0) {
    const int error = errno;
    return failure{ENETUNREACH,
                   system_failure("cannot reach " + to_string(destination), error).text};
  }
  return endpoint::from(source.get(), source.length).value_or(endpoint{}).address;
}

std::uint64_t machine::stable_id(std::string_view name) {
  std::string text;
  for (const char* path : {"/etc/machine-id", "/proc/sys/kernel/hostname"})
    if (std::string line; std::getline(std::ifstream{path}, line))
      text += line;
  text += name;
  std::uint64_t hash = 0xcbf29ce484222325; // FNV-1a
  for (const char each : text)
    hash = (hash ^ static_cast<unsigned char>(each)) * 0x100000001b3;
  return hash;
}

} // namespace rdsd
