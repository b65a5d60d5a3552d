#include "api/base/address.hpp"

#include <arpa/inet.h>
#include <net/if.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace rdsd {
namespace {

constexpr std::array<std::uint8_t, 12> v4_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

in_addr v4_part(const ip_address& address) {
  in_addr v4{};
  std::memcpy(&v4, &address.bytes[v4_prefix.size()], sizeof v4);
  return v4;
}

template <class Number>
bool parse_whole(std::string_view text, Number& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size();
}

failure invalid(std::string_view text, std::string_view complaint) {
  return {EINVAL, "'" + std::string{text} + "' " + std::string{complaint}};
}

} // namespace

ip_address ip_address::from(in_addr v4) {
  ip_address address;
  std::ranges::copy(v4_prefix, address.bytes.begin());
  std::memcpy(&address.bytes[v4_prefix.size()], &v4, sizeof v4);
  return address;
}

ip_address ip_address::from(const in6_addr& v6, std::uint32_t scope) {
  ip_address address;
  std::memcpy(address.bytes.data(), &v6, sizeof v6);
  return address.with_scope(scope);
}

result<ip_address> ip_address::parse(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) // The C library would stop reading there.
    return failure{EINVAL, "an address cannot hold a NUL character"};
  const auto percent = text.find('%');
  const std::string host{text.substr(0, percent)};
  if (in_addr v4{}; percent == std::string_view::npos && inet_pton(AF_INET, host.c_str(), &v4) == 1)
    return from(v4);
  in6_addr v6{};
  if (inet_pton(AF_INET6, host.c_str(), &v6) != 1)
    return invalid(text, "is not an IPv4 or IPv6 address");
  std::uint32_t scope = 0;
  if (percent != std::string_view::npos) {
    const std::string interface{text.substr(percent + 1)};
    if (!parse_whole(interface, scope))
      scope = if_nametoindex(interface.c_str());
    if (scope == 0)
      return invalid(text, "names no interface of this host");
  }
  return from(v6, scope);
}

bool ip_address::is_v4() const {
  return std::memcmp(bytes.data(), v4_prefix.data(), v4_prefix.size()) == 0;
}

bool ip_address::is_wildcard() const {
  return is_v4() ? v4_part(*this).s_addr == 0 : bytes == ip_address{}.bytes;
}

bool ip_address::is_loopback() const {
  return is_v4() ? bytes[12] == 127 : *this == from(in6addr_loopback, 0);
}

bool ip_address::is_link_local() const {
  return bytes[0] == 0xfe && (bytes[1] & 0xc0) == 0x80;
}

bool ip_address::is_unicast() const {
  if (!is_v4())
    return bytes[0] != 0xff && !is_wildcard();
  const std::uint32_t v4 = ntohl(v4_part(*this).s_addr);
  return v4 != INADDR_ANY && v4 != INADDR_BROADCAST && !IN_MULTICAST(v4);
}

ip_address ip_address::wildcard() const {
  return is_v4() ? from(in_addr{}) : ip_address{};
}

ip_address ip_address::with_scope(std::uint32_t interface) const {
  return {bytes, is_link_local() ? interface : 0};
}

std::optional<endpoint> endpoint::from(const sockaddr* name, socklen_t length) {
  if (name == nullptr || length < sizeof(sockaddr_in))
    return std::nullopt;
  sockaddr_in v4{};
  std::memcpy(&v4, name, sizeof v4);
  if (v4.sin_family == AF_INET)
    return endpoint{ip_address::from(v4.sin_addr), ntohs(v4.sin_port)};
  if (v4.sin_family != AF_INET6 || length < sizeof(sockaddr_in6))
    return std::nullopt;
  sockaddr_in6 v6{};
  std::memcpy(&v6, name, sizeof v6);
  return endpoint{ip_address::from(v6.sin6_addr, v6.sin6_scope_id), ntohs(v6.sin6_port)};
}

result<endpoint> endpoint::parse(std::string_view text) {
  const auto colon = text.rfind(':');
  if (colon == std::string_view::npos || text.ends_with(']'))
    return invalid(text, "lacks a port: write ADDR:PORT");
  auto host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']'))
    host = host.substr(1, host.size() - 2);
  else if (host.find(':') != std::string_view::npos)
    return invalid(text, "is ambiguous: write an IPv6 address as [ADDR]:PORT");
  const auto address = ip_address::parse(host);
  if (!address)
    return address.error();
  const auto port = parse_port(text.substr(colon + 1));
  if (!port)
    return port.error();
  return endpoint{*address, *port};
}

socket_address endpoint::to_socket_address() const {
  socket_address name;
  if (address.is_v4()) {
    const sockaddr_in v4{AF_INET, htons(port), v4_part(address), {}};
    std::memcpy(&name.storage, &v4, sizeof v4);
    name.length = sizeof v4;
  } else {
    name.storage.sin6_family = AF_INET6;
    name.storage.sin6_port = htons(port);
    name.storage.sin6_scope_id = address.scope;
    std::memcpy(&name.storage.sin6_addr, address.bytes.data(), address.bytes.size());
  }
  return name;
}

result<std::uint16_t> parse_port(std::string_view text) {
  std::uint16_t port = 0;
  if (!parse_whole(text, port))
    return invalid(text, "is not a port: expected a number from 0 to 65535");
  return port;
}

std::string to_string(const ip_address& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (address.is_v4())
    inet_ntop(AF_INET, &address.bytes[v4_prefix.size()], text.data(), text.size());
  else
    inet_ntop(AF_INET6, address.bytes.data(), text.data(), text.size());
  std::string name = text.data();
  if (address.scope != 0)
    name.append("%").append(std::to_string(address.scope));
  return name;
}

std::string to_string(const endpoint& where) {
  const bool v4 = where.address.is_v4();
  std::string name = v4 ? "" : "[";
  return name.append(to_string(where.address))
      .append(v4 ? ":" : "]:")
      .append(std::to_string(where.port));
}

} // namespace rdsd
