#pragma once

#include "actors/counters.hpp"
#include "actors/status.hpp"
#include "tests/seed.hpp"
#include "tests/sim/client.hpp"
#include "tests/sim/wire.hpp"
#include "transport/journal/image.hpp"

#include <chrono>
#include <memory>

namespace rdsd::sim {

/// What the nodes of a cluster have for making links.
struct equipment {
  /// How many of a node's two addresses are rails.
  std::uint8_t rails = 1;
  /// Whether they have a second transport, which passes for RDMA.
  bool rdma = false;
  /// This node knows nothing of link groups.
  std::optional<std::size_t> without_groups;
  bool has_key = false;
};

/// Who binds a socket, and its choice of partition.
struct applicant {
  credentials who;
  std::string choice;
};

/// Nodes with their real actors and channels, on a virtual clock and a simulated network. All that
/// happens follows from the seed. Node `n` has the addresses 10.0.0.`n+1` and 10.0.1.`n+1`.
class cluster {
public:
  using duration = std::chrono::microseconds;

  /// Each daemon that starts has from 1 to `most_loops` loops.
  explicit cluster(std::size_t node_count, std::uint64_t seed = 1, std::size_t most_loops = 1,
                   equipment fitted = {});
  cluster(const cluster&) = delete;
  cluster& operator=(const cluster&) = delete;
  ~cluster();

  static ip_address address(std::size_t node, std::uint8_t network = 0);

  /// A socket that is asked to bind `where`; it is bound once the cluster has run.
  client& open(std::size_t node, const endpoint& where, const applicant& by = {});
  /// The same on the node's first address, and it runs the node's actors.
  client& bind(std::size_t node, std::uint16_t port, const applicant& by = {});
  /// As a reload does, and for the node's later daemons too.
  void set_partitions(std::size_t node, const std::vector<std::string>& declarations);

  /// One thing that can happen now, chosen at random: an actor handles a message, a node looks at
  /// its descriptors, some bytes move, or a little time passes.
  void step();
  /// Until nothing can happen without time passing.
  void settle();
  /// The node looks at its descriptors and timers, and runs no actor.
  void poll(std::size_t node);
  /// As `settle`, for one node's actors alone.
  void settle_actors(std::size_t node);
  void run_one_actor(std::size_t node);
  void run_for(duration span);

  /// The connections that some end still holds, oldest first.
  const std::vector<std::shared_ptr<wire>>& wires() const;
  /// While a node is unreachable, dials from it and to it fail. Its wires are not touched.
  void set_reachable(std::size_t node, bool reachable);
  /// While set, nothing gets through that the node sends from its address on `network`.
  void set_muted(std::size_t node, std::uint8_t network, bool muted);
  /// Changes one of the node's rails, and tells the node. Nothing passes a rail that is down.
  void change_rail(std::size_t node, std::uint8_t network,
                   const std::function<void(rail&)>& change);
  /// While set, the node's daemon is not scheduled. Its kernel still accepts connections.
  void set_paused(std::size_t node, bool paused);
  /// As `rdsctl link` does for an address or an id. Without a mode it probes.
  void steer(std::size_t node, std::optional<link_mode> mode, const ip_address& address,
             std::uint64_t id = 0);
  /// As a reload does. The node's later daemons have them too.
  void set_classes(std::size_t node, class_table classes);
  /// What the node says of its peers. It runs the node's actors.
  std::vector<peer_status> peers(std::size_t node);
  /// The node comes back with none of its state, and without a word to its peers.
  void reboot(std::size_t node);
  /// The node's daemon dies, and leaves its journal and sockets: now, or at the `points`th moment
  /// from now that lies just before or just after a write to the journal.
  void crash(std::size_t node);
  void crash_at_journal(std::size_t node, std::size_t points);
  bool is_up(std::size_t node) const;
  /// Starts a new daemon if the node has none, and calls off a crash that is still to come.
  void restart(std::size_t node);
  journal::image journalled(std::size_t node) const;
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
