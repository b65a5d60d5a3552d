#pragma once

#include "api/base/address.hpp"
#include "api/base/datagram.hpp"
#include "api/base/result.hpp"

#include <optional>
#include <vector>

namespace rdsd {

inline constexpr std::uint16_t tcp_port = 16385;
inline constexpr std::uint16_t native_rdma_port = 16386;

/// The versions of the native dialect that this build speaks.
inline constexpr std::uint16_t newest_wire_version = 1;
inline constexpr std::uint16_t oldest_wire_version = 1;

/// The sender accepts RDMA links.
inline constexpr std::uint32_t feature_rdma = 1U << 0;
/// The sender knows the frames of link_frames.hpp, and can keep several links to one peer.
inline constexpr std::uint32_t feature_link_groups = 1U << 1;

/// The first frame of each end of a link. The dialer's comes first.
struct hello {
  std::uint16_t newest_version = newest_wire_version;
  std::uint16_t oldest_version = oldest_wire_version;
  std::uint32_t features = 0;
  /// The same after a restart.
  std::uint64_t node_id = 0;
  /// Random, and different whenever the node has lost its state.
  std::uint64_t incarnation = 0;
  ip_address from;
  ip_address to;

  /// In a dialer's hello only. `dial` rises with each link that this incarnation opens. The other
  /// two name the latest link from the peer that it knew of when it dialed.
  std::uint64_t dial = 0;
  std::uint64_t seen_incarnation = 0;
  std::uint64_t seen_dial = 0;

  friend bool operator==(const hello&, const hello&) = default;
};

std::vector<std::byte> encode(const hello& greeting);

struct parsed_hello {
  hello greeting;
  std::size_t size = 0;
};

/// Reads the start of a link's input. Empty if more bytes are needed.
result<std::optional<parsed_hello>> parse_hello(byte_view input);

/// Which of two links on one path between the same two incarnations survives, given their dialers'
/// hellos. Both ends come to the same answer, in whichever order they learn of the links.
bool supersedes(const hello& one, const hello& other);

} // namespace rdsd
