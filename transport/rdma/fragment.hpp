#pragma once

#include "api/base/datagram.hpp"
#include "api/base/result.hpp"

namespace rdsd::rdma {

inline constexpr std::uint8_t framing_version = 1;
inline constexpr std::uint32_t fragment_header_bytes = 24;

/// A link carries two streams of packets, each in order. Control fragments may come between those
/// of a data packet.
enum class strand : std::uint8_t { data = 0, control = 1 };

/// Starts every RDMA send. docs/rdma.md gives its bytes.
struct fragment_header {
  rdma::strand strand = strand::data;
  /// Further fragments that the other end may send.
  std::uint16_t credits = 0;
  /// Counts the strand's packets from 0, and wraps.
  std::uint32_t packet_number = 0;
  /// 0 in a fragment that only grants credits.
  std::uint32_t packet_bytes = 0;
  std::uint32_t offset = 0;
  /// Fragments that wait behind this one.
  std::uint16_t backlog = 0;
  /// The other end may again send a fragment that only grants credits.
  bool returns_slot = false;

  bool only_grants() const { return packet_bytes == 0; }

  friend bool operator==(const fragment_header&, const fragment_header&) = default;
};

/// Writes the first `fragment_header_bytes` of `out`.
void encode(const fragment_header& header, std::span<std::byte> out);

/// Checks what a header can be checked for alone. Fails with EPROTO.
result<fragment_header> parse_fragment_header(byte_view fragment);

} // namespace rdsd::rdma
