#pragma once

#include "api/base/address.hpp"
#include "integration/soak/plan.hpp"

#include <array>
#include <atomic>

namespace rdsd::soak {

/// The memory that the endurance part shares with its clients, one on each node.
struct notice_board {
  struct alignas(128) seat {
    /// Where the node's client is bound.
    endpoint where;
    /// It is odd from before the node loses its state until its next client is bound.
    std::atomic<std::uint32_t> era = 1;

    // The client writes these.
    std::atomic<bool> is_bound = false;
    /// It has noted each node's era, so the next change of one cannot pass unseen.
    std::atomic<bool> is_talking = false;
    /// The latest roll call before which all that it sent has an outcome.
    std::atomic<std::uint32_t> answered = 0;
    /// By all clients that the node has had.
    std::atomic<std::uint64_t> received = 0;
  };

  std::atomic<bool> may_send = false;
  std::atomic<std::uint32_t> roll_call = 0;
  /// Clients read what is left, print their ledgers and end.
  std::atomic<bool> is_over = false;
  std::array<seat, plan::most_nodes> seats;
};

} // namespace rdsd::soak
