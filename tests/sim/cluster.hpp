#pragma once

#include "actors/counters.hpp"
#include "tests/seed.hpp"
#include "tests/sim/client.hpp"
#include "tests/sim/wire.hpp"
#include "transport/journal/image.hpp"

#include <chrono>
#include <memory>

namespace rdsd::sim {

/// Nodes with their real actors and channels, on a virtual clock and a simulated network. All that
/// happens follows from the seed. Node `n` has the addresses 10.0.0.`n+1` and 10.0.1.`n+1`.
class cluster {
public:
  using duration = std::chrono::microseconds;

  explicit cluster(std::size_t node_count, std::uint64_t seed = 1);
  cluster(const cluster&) = delete;
  cluster& operator=(const cluster&) = delete;
  ~cluster();

  static ip_address address(std::size_t node, std::uint8_t network = 0);

  /// A socket that is asked to bind `where`; it is bound once the cluster has run.
  client& open(std::size_t node, const endpoint& where);
  /// The same on the node's first address, and it runs the node's actors.
  client& bind(std::size_t node, std::uint16_t port);

  /// One thing that can happen now, chosen at random: an actor handles a message, a node looks at
  /// its descriptors, some bytes move, or a little time passes.
  void step();
  /// Until nothing can happen without time passing.
  void settle();
  /// The same for one node's actors alone.
  void settle_actors(std::size_t node);
  void run_one_actor(std::size_t node);
  void run_for(duration span);

  /// The connections that some end still holds, oldest first.
  const std::vector<std::shared_ptr<wire>>& wires() const;
  /// While a node is unreachable, dials from it and to it fail. Its wires are not touched.
  void set_reachable(std::size_t node, bool reachable);
  /// The node comes back with none of its state, and without a word to its peers.
  void reboot(std::size_t node);
  /// The node's daemon dies, and leaves its journal and sockets: now, or at the `points`th moment
  /// from now that lies just before or just after a write to the journal.
  void crash(std::size_t node);
  void crash_at_journal(std::size_t node, std::size_t points);
  bool is_up(std::size_t node) const;
  /// Starts a new daemon if the node has none, and calls off a crash that is still to come.
  void restart(std::size_t node);
  const journal::image& journalled(std::size_t node) const;
  send_terms::time_point now() const;

  std::size_t count_actors(std::size_t node, std::string_view kind);
  void kill_actor(std::size_t node, std::string_view kind, std::size_t index = 0);
  std::uint64_t count(std::size_t node, counter which) const;
  test::dice& dice();

private:
  struct parts;
  std::unique_ptr<parts> parts_;
};

} // namespace rdsd::sim
