#pragma once

#include "transport/protocol/wire/packet.hpp"

#include <sys/uio.h>

#include <deque>

namespace rdsd {

/// Packets on their way into a byte stream. Control packets go ahead of data that has not begun.
class packet_queue {
public:
  void push(packet content);
  /// Describes the next bytes, and returns the part of `out` that it used.
  std::span<iovec> peek(std::span<iovec> out) const;
  /// Those bytes were written. Finished packets are destroyed.
  void consume(std::size_t bytes);
  void return_borrowed();

  bool is_empty() const { return packets_.empty(); }
  /// The memory that it holds, which is more than its bytes if they are small packets.
  std::size_t footprint() const { return footprint_; }

private:
  static std::size_t footprint_of(const packet& each) { return each.size + 256; }

  std::deque<packet> packets_;
  /// How many packets at the front are not to be overtaken.
  std::size_t fixed_ = 0;
  /// How much of the first packet is written.
  std::size_t written_ = 0;
  std::size_t footprint_ = 0;
};

} // namespace rdsd
