#include "actors/daemon/machine.hpp"

#include "api/base/unique_fd.hpp"

#include <ifaddrs.h>

#include <fstream>

namespace rdsd {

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
      addresses_.insert(found->address);
  freeifaddrs(list);
  stale_at_ = std::chrono::steady_clock::now() + std::chrono::seconds{1};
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
