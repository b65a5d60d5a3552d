#pragma once

#include "transport/protocol/delivery/datagram_source.hpp"
#include "transport/protocol/wire/frames.hpp"

#include <deque>
#include <map>
#include <optional>
#include <set>

namespace rdsd::kernel {

/// A kernel's messages on their way to the sockets, in a queue per port. A kernel cannot be
/// refused, so what a full port does not take waits here, and the link pauses.
///
/// Numbers belong to an *epoch*: one transport, until the kernel restarts.
class inbox {
public:
  /// With this much on its way, links pause although no port is full.
  static constexpr std::size_t pause_bytes = 8U << 20;
  /// A paused link is still read out when it breaks. Past this, that is dropped.
  static constexpr std::size_t max_bytes = 64U << 20;

  struct batch {
    std::uint16_t port = 0;
    std::uint64_t epoch = 0;
    std::vector<segment> segments;
  };

  /// Returns false if there is no room.
  bool accept(std::uint64_t epoch, segment arrived);
  /// Something for a port that has no batch out. Each batch must come back through `on_verdict`.
  std::optional<batch> next_batch();
  /// The socket took the first `accepted` messages. Without a socket, the rest are dropped, as
  /// are those that it has flagged as foreign.
  void on_verdict(std::uint16_t port, std::vector<segment> segments, std::uint64_t accepted,
                  intake ending);
  void on_cleared(std::uint16_t port);

  /// Of the batch that `port` has out.
  std::uint64_t epoch_of(std::uint16_t port) const { return queues_.at(port).epoch_out; }
  /// The lowest number that no socket has yet.
  std::optional<sequence> oldest(std::uint64_t epoch) const;
  bool is_empty() const { return queues_.empty(); }
  bool wants_pause() const { return full_ports_ != 0 || bytes_ >= pause_bytes; }

private:
  struct piece {
    std::uint64_t epoch = 0;
    segment messages;
  };

  struct port_queue {
    std::deque<piece> waiting;
    std::uint64_t epoch_out = 0;
    bool is_full = false;
  };

  void count_in(std::uint64_t epoch, const segment& messages);
  void count_out(std::uint64_t epoch, const segment& messages);

  /// Only ports with something waiting or out.
  std::map<std::uint16_t, port_queue> queues_;
  std::vector<std::uint16_t> ready_ports_;
  /// The epoch and first number of each segment that is waiting or out.
  std::set<std::pair<std::uint64_t, sequence>> undelivered_;
  std::size_t full_ports_ = 0;
  std::size_t bytes_ = 0;
};

} // namespace rdsd::kernel
