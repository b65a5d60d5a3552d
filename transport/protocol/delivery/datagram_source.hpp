#pragma once

#include "api/base/datagram.hpp"
#include "transport/protocol/wire/lender.hpp"

#include <span>

namespace rdsd {

/// A socket's own name for a flow. It is new each time the flow is routed, so that late mail
/// about an earlier route is recognised.
enum class flow_id : std::uint64_t {};

struct queued_datagram {
  byte_view payload;
  cursor after;
  send_terms terms;
};

/// A sender's queue of datagrams. They stay in place until their outcome is reported, and may be
/// read any number of times.
class datagram_source : public lender {
public:
  /// Describes the datagrams from `from` on. Fills all of `out` unless the queue is corrupt.
  virtual std::size_t read(cursor from, std::span<queued_datagram> out) const = 0;
};

/// The outcome of a flow's oldest `count` datagrams that had none yet.
struct settlement {
  outcome result = outcome::acknowledged;
  std::uint32_t count = 0;
  /// Of acknowledged datagrams only: their payload, and the place behind them.
  std::uint64_t payload_bytes = 0;
  cursor end;

  friend bool operator==(const settlement&, const settlement&) = default;
};

/// Why a socket took no more of what it was given.
enum class intake : std::uint8_t {
  /// It took everything.
  complete,
  full,
  /// The socket is gone. Another may hold the port by now.
  closed,
  no_socket,
  /// Partitions do not let it have a local offer. In a delivery each segment says that for itself.
  foreign,
  /// The sender's queue could not be read.
  corrupt,
};

} // namespace rdsd
