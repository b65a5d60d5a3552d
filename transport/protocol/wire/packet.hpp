#pragma once

#include "api/base/datagram.hpp"
#include "transport/protocol/wire/block.hpp"
#include "transport/protocol/wire/lender.hpp"

#include <memory>
#include <vector>

namespace rdsd {

/// No packet is larger, so a transport can take one apart and put it together again in one block.
inline constexpr std::size_t max_packet_bytes = block::standard_bytes;

/// Whole frames on their way to a link. Its destruction tells its maker that the link is done.
struct packet {
  /// The bytes, in order. They lie in `storage`, or are borrowed from a sender's channel.
  std::vector<byte_view> parts;
  std::size_t size = 0;
  /// A control packet may overtake data packets. Nothing may overtake a control packet, and data
  /// packets keep their order.
  bool control = false;
  block storage;
  /// Declared before `lenders`, so that it is released after them.
  std::shared_ptr<void> receipt;
  /// Keeps borrowed bytes mapped.
  std::vector<std::shared_ptr<const lender>> lenders;

  /// A control packet with a copy of `frames`.
  static packet of_control(byte_view frames);

  /// Fills `out`, which is no larger than the packet, with its first bytes.
  void copy_front(std::span<std::byte> out) const;

  /// If any bytes are borrowed, replaces `parts` with one private copy and releases the receipt.
  void return_borrowed();
};

} // namespace rdsd
