#pragma once

#include "testing/core/dice.hpp"
#include "testing/core/wire.hpp"
#include "transport/protocol/links/rails.hpp"

#include <memory>
#include <optional>
#include <set>

namespace rdsd::sim {

/// The wires between simulated nodes, and what keeps their bytes from moving. Node `n` has the
/// addresses 10.0.0.`n+1` and 10.0.1.`n+1`, on subnets 0 and 1.
class network {
public:
  using time_point = std::chrono::steady_clock::time_point;

  static constexpr std::size_t max_nodes = 254;

  network(std::size_t node_count, dice& chance) : dice_(chance), nodes_(node_count) {}

  static ip_address address(std::size_t node, std::uint8_t subnet = 0);
  std::optional<std::size_t> node_of(const ip_address& address) const;

  /// The connections that some end still holds, oldest first.
  const std::vector<std::shared_ptr<wire>>& wires() const { return wires_; }
  /// A wire that is dialed, and not yet accepted.
  std::shared_ptr<wire> lay(const ip_address& from, const ip_address& to);
  bool lets_dial(const wire& line) const;
  void forget_closed();

  /// Sends off what was written at `side`, and hands over what has landed by `now`. Returns whether
  /// anything arrived.
  bool carry(wire& line, std::size_t side, time_point now);
  /// Empty if nothing is on its way.
  std::optional<time_point> next_landing() const;
  /// Calls back those of the node's ends that can read or write.
  void signal_ready(std::size_t node) const;

  /// Bytes take from this long to twice as long.
  void set_latency(std::chrono::microseconds least) { latency_ = least; }
  /// While a node is unreachable, dials from it and to it fail. Its wires are not touched.
  void set_reachable(std::size_t node, bool reachable) { nodes_[node].reachable = reachable; }
  /// While set, nothing gets through that the node sends from its address on `subnet`.
  void set_muted(std::size_t node, std::uint8_t subnet, bool muted);
  /// While set, nothing gets through that the one sends to the other.
  void set_blocked(std::size_t from, std::size_t to, bool blocked);
  void unblock_all();
  /// Without power a node is silent, and forgets its wires without a word to its peers.
  void set_powered(std::size_t node, bool powered);
  bool is_powered(std::size_t node) const { return nodes_[node].powered; }
  /// Breaks the wires between two nodes, and tells both.
  void cut(std::size_t one, std::size_t other);

  /// Nothing passes a rail that is down. Call `mute_wires` after a change.
  std::vector<rail>& rails(std::size_t node) { return nodes_[node].rails; }
  void mute_wires();

private:
  struct attachment {
    std::vector<rail> rails;
    std::array<bool, 2> muted{};
    std::set<std::size_t> blocked;
    bool reachable = true;
    bool powered = true;
  };

  bool is_dead(const ip_address& address) const;
  bool drops(const ip_address& from, const ip_address& to) const;
  void mute(wire& line) const;

  dice& dice_;
  std::vector<attachment> nodes_;
  std::vector<std::shared_ptr<wire>> wires_;
  std::chrono::microseconds latency_{};
};

} // namespace rdsd::sim
