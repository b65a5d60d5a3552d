#pragma once

#include "api/base/address.hpp"
#include "transport/protocol/transport_kind.hpp"

#include <array>
#include <chrono>
#include <functional>
#include <string>
#include <vector>

namespace rdsd::sim {

/// A simulated TCP connection. Bytes move only when the simulation moves them.
struct wire {
  struct flight {
    std::chrono::steady_clock::time_point lands_at;
    std::size_t bytes = 0;
  };

  struct end {
    ip_address address;
    /// Written here, and not yet at the other end.
    std::string outgoing;
    /// The first of those that are on their way, in a network that has latency.
    std::vector<flight> flights;
    /// Arrived here, and not yet read.
    std::string incoming;
    /// While set, nothing that is written here moves.
    bool held = false;
    /// The same, because its network drops it.
    bool muted = false;
    /// Its owner has let go of it.
    bool closed = false;
    /// It will find the connection gone once it has read what it has.
    bool reset = false;
    bool wants_writable = true;
    std::function<void(bool readable)> on_ready;
  };

  /// The dialer's, then the acceptor's.
  std::array<end, 2> ends;
  /// How much each direction holds.
  std::size_t capacity = 1U << 20;
  /// What the nodes take it for. It behaves the same either way.
  transport_kind transport = transport_kind::tcp;
  bool established = false;
  /// Nothing gets through any more. An end finds out only when it writes, or is told.
  bool severed = false;

  /// TCP probes a closed window, so a full wire does not hide that it is broken.
  std::size_t room(std::size_t side) const {
    const auto unread = severed ? 0 : ends[1 - side].incoming.size();
    return capacity - std::min(capacity, ends[side].outgoing.size() + unread);
  }

  bool is_open_from(std::size_t side) const {
    return established && !ends[side].held && !ends[side].muted;
  }

  /// Moves up to `most` bytes away from `side`, or else the news that it has closed.
  /// Returns whether anything happened.
  bool carry(std::size_t side, std::size_t most) {
    auto& from = ends[side];
    auto& to = ends[1 - side];
    if (!is_open_from(side))
      return false;
    if (!from.outgoing.empty() && (severed || to.closed)) {
      from.outgoing.clear();
      from.reset = true;
      return true;
    }
    if (from.outgoing.empty())
      return from.closed && !severed && !std::exchange(to.reset, true);
    to.incoming.append(from.outgoing, 0, most);
    from.outgoing.erase(0, most);
    return true;
  }

  /// Breaks it where it is, and tells both ends.
  void cut() { severed = ends[0].reset = ends[1].reset = true; }
};

} // namespace rdsd::sim
