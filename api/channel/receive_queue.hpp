#pragma once

#include "api/channel/mapping.hpp"
#include "api/channel/node_line.hpp"

#include <sys/uio.h>

#include <optional>
#include <span>

namespace rdsd::channel {

struct incoming {
  origin from;
  /// The whole datagram's, which may be more than was copied.
  std::uint32_t size = 0;
  std::uint32_t copied = 0;
};

/// The client's end of the receiving direction. Any thread of any process may call it, and may be
/// killed while it does. No call waits for the node.
class receive_queue {
public:
  receive_queue(const mapping& memory, node_line& line)
      : state_(memory.state()), side_(state_.receive), area_(memory.receive_area()), line_(line) {}

  /// Copies as much of the next datagram as fits. If there is none, the descriptor will turn
  /// readable when there is.
  std::optional<incoming> try_receive(std::span<const iovec> buffers, bool peek);

  /// A cheap look, without the lock.
  bool seems_empty() const {
    return side_.head.place.load(relaxed).index == side_.tail.load(relaxed);
  }

private:
  bool is_drained();
  bool lower();

  header& state_;
  receive_side& side_;
  area area_;
  node_line& line_;
};

} // namespace rdsd::channel
