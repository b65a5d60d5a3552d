#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace rdsd {

using byte_view = std::span<const std::byte>;

inline constexpr std::uint32_t max_datagram_bytes = 16U << 20;

/// A datagram to this port is a ping. The answer is an empty datagram from it.
inline constexpr std::uint16_t ping_port = 0;

/// Names a socket. No later socket gets the same id; 0 stands for the node itself.
enum class socket_id : std::uint64_t {};

/// How a datagram ended. The values are part of the channel format.
enum class outcome : std::uint8_t {
  acknowledged = 0,
  refused_no_socket = 1,
  refused_cancelled = 2,
  refused_no_route = 3,
  refused_node_limit = 4,
  in_doubt_cancelled = 0x80,
  in_doubt_peer_restarted = 0x81,
  in_doubt_node_fault = 0x82,
};

constexpr bool is_in_doubt(outcome end) {
  return end >= outcome::in_doubt_cancelled;
}

/// A place in a queue of datagrams: how many came before it, modulo 2^32, and where the next lies.
struct alignas(8) cursor {
  std::uint32_t index = 0;
  std::uint32_t offset = 0;

  friend bool operator==(cursor, cursor) = default;
};

} // namespace rdsd
