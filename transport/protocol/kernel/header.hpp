#pragma once

#include "transport/protocol/wire/frames.hpp"

#include <array>

/// The dialect of Linux's own RDS. docs/kernel-peers.md says how it is spoken.
namespace rdsd::kernel {

inline constexpr std::size_t header_bytes = 48;
/// The most that Linux sends in one message.
inline constexpr std::uint32_t max_message_bytes = 1U << 20;
/// One bit for each port.
inline constexpr std::uint32_t map_bytes = 8192;
/// A ping from this port is a probe: it and its answer say how many paths their sender has.
inline constexpr std::uint16_t probe_port = 1;

/// A frame is a map only if it has no other flag.
inline constexpr std::uint8_t flag_map = 0x01;
inline constexpr std::uint8_t flag_ack_required = 0x02;
inline constexpr std::uint8_t flag_retransmitted = 0x04;

using extension_area = std::array<std::uint8_t, 16>;

/// One path, and no generation number: a change of that makes Linux renumber, which can lose data.
inline constexpr extension_area probe_extensions{5, 0, 1};

struct header {
  sequence number = 0;
  /// This, `credit` and `checksum` mean something only on RDMA.
  sequence ack = 0;
  /// Of the whole message.
  std::uint32_t length = 0;
  std::uint16_t source_port = 0;
  std::uint16_t destination_port = 0;
  std::uint8_t flags = 0;
  std::uint8_t credit = 0;
  std::uint16_t checksum = 0;
  extension_area extensions{};

  static header from(std::span<const std::byte, header_bytes> bytes);
  void write(std::span<std::byte, header_bytes> out) const;

  bool is_probe() const { return source_port == probe_port && destination_port == ping_port; }
  bool answers_probe() const { return source_port == ping_port && destination_port == probe_port; }
  /// On RDMA such a frame carries nothing but its ack and credit.
  bool is_bare_ack() const { return source_port == 0 && destination_port == 0 && length == 0; }
  /// What a probe or its answer says that its sender drew when it started, or 0.
  std::uint32_t generation() const;

  friend bool operator==(const header&, const header&) = default;
};

} // namespace rdsd::kernel
