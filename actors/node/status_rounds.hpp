#pragma once

#include "actors/messages.hpp"
#include "actors/runtime/loop.hpp"

#include <deque>
#include <vector>

namespace rdsd {

/// The part of the node actor that asks others for their status. It asks a slice of them at a time,
/// so that no datagram waits behind ten thousand answers.
class status_rounds {
public:
  static constexpr std::size_t slice = 128;
  static constexpr std::chrono::microseconds between_slices{500};

  struct round {
    rt::actor_of<status_part> collector;
    std::vector<rt::actor_of<status_query>> actors;
    /// For each of them, as in `status_query`.
    std::uint32_t datagrams_listed = 0;
    std::size_t asked = 0;
  };

  explicit status_rounds(rt::loop& home) : timer_(home, [this] { take_turn(); }) {}

  /// Asks the first slice at once. Rounds take turns for the rest.
  void begin(round wanted);

private:
  void take_turn();

  std::deque<round> rounds_;
  rt::timer timer_;
};

} // namespace rdsd
