#pragma once

#include "api/base/datagram.hpp"
#include "api/base/result.hpp"

#include <vector>

/// The connection manager's private data on a native link.
namespace rdsd::rdma {

/// What one end offers in its request or its acceptance.
struct terms {
  /// Fragments that the other end may send at first.
  std::uint16_t credits = 0;
  /// The size of its receive buffers.
  std::uint32_t buffer_bytes = 0;

  friend bool operator==(const terms&, const terms&) = default;
};

std::vector<std::byte> encode(const terms& offer);
/// Ignores padding and what later versions append. Fails with EPROTO.
result<terms> parse_terms(byte_view private_data);

/// Cuts `reason` to what a rejection can carry.
std::vector<std::byte> encode_rejection(std::string_view reason);
/// The reason in printable ASCII, or nothing if no rdsd node wrote this.
std::string parse_rejection(byte_view private_data);

} // namespace rdsd::rdma
