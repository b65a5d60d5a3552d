#pragma once

#include "api/base/result.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rdsd {

/// An IPv6 address, or an IPv4 address in its mapped form.
struct ip_address {
  std::array<std::uint8_t, 16> bytes{};
  /// The interface of a link-local IPv6 address, else 0. It means nothing on another host.
  std::uint32_t scope = 0;

  static ip_address from(in_addr v4);
  static ip_address from(const in6_addr& v6, std::uint32_t scope);
  /// Reads a numeric address, with `%interface` after a link-local one.
  static result<ip_address> parse(std::string_view text);

  bool is_v4() const;
  bool is_wildcard() const;
  bool is_loopback() const;
  bool is_link_local() const;
  /// Neither a wildcard, nor broadcast, nor multicast.
  bool is_unicast() const;
  /// The wildcard of this address's family.
  ip_address wildcard() const;
  /// This address as seen through `interface`, which matters only if it is link-local.
  ip_address with_scope(std::uint32_t interface) const;

  friend auto operator<=>(const ip_address&, const ip_address&) = default;
};

/// A `sockaddr_in` or `sockaddr_in6` with its length.
struct socket_address {
  sockaddr_in6 storage{};
  socklen_t length = sizeof(sockaddr_in6);

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
};

/// An address with a port: RDS's own, or TCP's where a link is meant.
struct endpoint {
  ip_address address;
  std::uint16_t port = 0;

  /// Empty if the family is neither IPv4 nor IPv6, or `length` is too short for it.
  static std::optional<endpoint> from(const sockaddr* name, socklen_t length);
  /// Reads a numeric `ADDR:PORT` or `[ADDR]:PORT`.
  static result<endpoint> parse(std::string_view text);

  socket_address to_socket_address() const;

  friend auto operator<=>(const endpoint&, const endpoint&) = default;
};

/// Reads a decimal number from 0 to 65535.
result<std::uint16_t> parse_port(std::string_view text);

std::string to_string(const ip_address& address);
std::string to_string(const endpoint& where);

} // namespace rdsd
