#pragma once

#include "actors/counters.hpp"
#include "actors/status.hpp"
#include "testing/core/network.hpp"
#include "transport/journal/image.hpp"

namespace rdsd {
class client_line;
struct node_context;
namespace channel {
class mapping;
}
} // namespace rdsd

namespace rdsd::sim {

/// What the nodes of a world have for making links.
struct equipment {
  /// How many of a node's two addresses are rails.
  std::uint8_t rails = 1;
  /// Whether they have a second transport, which passes for RDMA.
  bool rdma = false;
  /// This node knows nothing of link groups.
  std::optional<std::size_t> without_groups;
  bool has_key = false;
  /// Wires are wide and loops do not poll. Otherwise the seed decides.
  bool is_plain = false;
};

/// A client's socket, which outlives the node's daemons. Its channel has its id and cookie.
struct held_socket {
  std::shared_ptr<channel::mapping> memory;
  /// The world lets go of it when the node drops the socket.
  std::shared_ptr<client_line> line;
  /// If set, it is called whenever the node looks at its descriptors.
  std::function<void()> poll;
  /// If set, each daemon is asked to bind it there, until one has.
  std::optional<endpoint> wanted;
  credentials binder;
  int pid = 0;
  user_id user = 0;
};

/// The simulator: nodes with their real actors and channels, on a virtual clock and a simulated
/// network. All that happens follows from the seed.
class world {
public:
  using duration = std::chrono::microseconds;
  using time_point = std::chrono::steady_clock::time_point;

  /// Each daemon that starts has from 1 to `most_loops` loops.
  explicit world(std::size_t node_count, std::uint64_t seed = 1, std::size_t most_loops = 1,
                 equipment fitted = {});
  world(const world&) = delete;
  world& operator=(const world&) = delete;
  ~world();

  std::size_t size() const;
  static ip_address address(std::size_t node, std::uint8_t subnet = 0) {
    return sim::network::address(node, subnet);
  }
  time_point now() const;
  sim::dice& dice();

  // Clients

  /// Puts the calling thread on the first loop of the node's daemon.
  node_context& enter(std::size_t node);
  socket_id draw_socket_id(std::size_t node);
  void add_socket(std::size_t node, held_socket socket);
  /// A socket's doorbell. Returns whether the node has a daemon to hear it.
  bool ring(std::size_t node, std::uint64_t cookie);

  // Running

  /// One thing that can happen now, chosen at random: an actor handles a message, a node looks at
  /// its descriptors, some bytes move, or a little time passes. It knows no latency.
  void step();
  /// Until nothing can happen without time passing. Returns whether anything did.
  bool settle();
  /// The node looks at its descriptors and timers, and runs no actor.
  void poll(std::size_t node);
  /// As `settle`, for one node's actors alone.
  bool settle_actors(std::size_t node);
  void run_one_actor(std::size_t node);
  /// Moves the clock on to the next timer or landing, but not beyond `end`.
  void skip_towards(time_point end);
  void run_for(duration span);

  // The network

  sim::network& network();
  const std::vector<std::shared_ptr<wire>>& wires() const;
  void set_reachable(std::size_t node, bool reachable) { network().set_reachable(node, reachable); }
  void set_muted(std::size_t node, std::uint8_t subnet, bool muted) {
    network().set_muted(node, subnet, muted);
  }
  /// Changes one of the node's rails, and tells the node.
  void change_rail(std::size_t node, std::uint8_t subnet, const std::function<void(rail&)>& change);

  // Daemons

  /// While set, the node's daemon is not scheduled. Its kernel still accepts connections.
  void set_paused(std::size_t node, bool paused);
  bool is_paused(std::size_t node) const;
  /// The node's daemon dies, and leaves its journal and sockets: now, or at the `points`th moment
  /// from now that lies just before or just after a write to the journal.
  void crash(std::size_t node);
  void crash_at_journal(std::size_t node, std::size_t points);
  /// The node loses all of its state, without a word to its peers.
  void power_off(std::size_t node);
  /// Starts a new daemon if the node has none, and calls off a crash that is still to come.
  void restart(std::size_t node);
  void reboot(std::size_t node);
  bool is_up(std::size_t node) const;
  void kill_actor(std::size_t node, std::string_view kind, std::size_t index = 0);

  // What an operator does and sees

  /// These two are as a reload, and hold for the node's later daemons too.
  void set_partitions(std::size_t node, const std::vector<std::string>& declarations);
  void set_classes(std::size_t node, class_table classes);
  /// As `rdsctl link` does for an address or an id. Without a mode it probes.
  void steer(std::size_t node, std::optional<link_mode> mode, const ip_address& address,
             std::uint64_t id = 0);
  /// What the node says of its peers. It runs the node's actors.
  std::vector<peer_status> peers(std::size_t node);
  journal::image journalled(std::size_t node) const;
  std::size_t count_actors(std::size_t node, std::string_view kind);
  std::uint64_t count(std::size_t node, counter which) const;

private:
  struct parts;
  std::unique_ptr<parts> parts_;
};

} // namespace rdsd::sim
