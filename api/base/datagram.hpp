#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>

namespace rdsd {

using byte_view = std::span<const std::byte>;

inline constexpr std::uint32_t max_datagram_bytes = 16U << 20;

/// A datagram to this port is a ping. The answer is an empty datagram from it.
inline constexpr std::uint16_t ping_port = 0;
/// A datagram to this port is a question to the node. See question.hpp.
inline constexpr std::uint16_t service_port = 1;

/// Names a socket. No later socket gets the same id; 0 stands for the node itself.
enum class socket_id : std::uint64_t {};

/// How a datagram ended. The values are part of the channel format.
enum class outcome : std::uint8_t {
  acknowledged = 0,
  refused_no_socket = 1,
  refused_cancelled = 2,
  refused_no_route = 3,
  refused_node_limit = 4,
  refused_deadline = 5,
  refused_flow_stopped = 6,
  refused_user_limit = 7,
  refused_partition = 8,
  in_doubt_cancelled = 0x80,
  in_doubt_peer_restarted = 0x81,
  in_doubt_node_fault = 0x82,
  in_doubt_deadline = 0x83,
  in_doubt_flow_stopped = 0x84,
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

/// Compares two indexes of one queue.
constexpr bool is_before(std::uint32_t one, std::uint32_t other) {
  return static_cast<std::int32_t>(one - other) < 0;
}

/// What a datagram's sender asks for, beyond its delivery.
struct send_terms {
  using time_point = std::chrono::steady_clock::time_point;

  /// From then on it does not leave the node.
  time_point deadline = time_point::max();
  /// If it fails, nothing later of its flow may arrive.
  bool stops_flow = false;

  friend bool operator==(const send_terms&, const send_terms&) = default;
};

} // namespace rdsd
