#pragma once

#include "api/client/entry.hpp"

/// Socket addresses on the path of every datagram. These stay in registers, where going by way of
/// an `endpoint` would cost more than all the rest of the call.
namespace rdsd::client {

template <class T>
T read_at(const void* bytes, std::size_t offset) {
  T value;
  std::memcpy(&value, static_cast<const std::byte*>(bytes) + offset, sizeof value);
  return value;
}

/// The second half of an IPv4 address's mapped form, as it lies in memory.
constexpr std::uint64_t mapped_half(std::uint32_t v4) {
  constexpr auto prefix = std::bit_cast<std::uint32_t>(std::array<std::uint8_t, 4>{0, 0, 255, 255});
  return std::endian::native == std::endian::little ? std::uint64_t{v4} << 32 | prefix
                                                    : std::uint64_t{prefix} << 32 | v4;
}

/// What a send's destination packs to. It checks nothing: an address that is not usable gives a key
/// that no flow has.
[[gnu::always_inline]] inline channel::shared_endpoint::words
flow_key(const client_socket& socket, const void* name, socklen_t length) {
  if (name == nullptr || length == 0)
    return socket.packed_peer();
  if (length < sizeof(sockaddr_in)) [[unlikely]]
    return {};
  const auto family = read_at<sa_family_t>(name, 0);
  const std::uint64_t port = ntohs(read_at<in_port_t>(name, offsetof(sockaddr_in, sin_port)));
  if (family == AF_INET)
    return {0, mapped_half(read_at<std::uint32_t>(name, offsetof(sockaddr_in, sin_addr))), port};
  if (family != AF_INET6 || length < sizeof(sockaddr_in6)) [[unlikely]]
    return {};
  constexpr auto address = offsetof(sockaddr_in6, sin6_addr);
  const std::uint64_t scope = read_at<std::uint32_t>(name, offsetof(sockaddr_in6, sin6_scope_id));
  return {read_at<std::uint64_t>(name, address), read_at<std::uint64_t>(name, address + 8),
          scope << 16 | port};
}

/// As `write_name` does.
[[gnu::always_inline]] inline void write_origin(const channel::origin& from, void* name,
                                                socklen_t* length) {
  const auto* address = from.address.bytes.data();
  const auto v4 = read_at<std::uint32_t>(address, 12);
  const auto port = static_cast<std::uint16_t>(from.port);
  if (*length < sizeof(sockaddr_in) || read_at<std::uint64_t>(address, 0) != 0 ||
      read_at<std::uint64_t>(address, 8) != mapped_half(v4))
    return write_name({from.address, port}, name, length);
  const sockaddr_in whole{AF_INET, htons(port), {v4}, {}};
  std::memcpy(name, &whole, sizeof whole);
  *length = sizeof whole;
}

} // namespace rdsd::client
