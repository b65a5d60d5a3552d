#pragma once

#include "actors/node_context.hpp"

#include <set>

namespace rdsd {

/// The part of the node actor that knows which addresses are which peer's, and has a link group
/// for each peer and a connection for each pair of addresses.
///
/// An address is taken for a peer of its own until a hello shows whose it is.
class peer_directory {
public:
  static constexpr std::size_t max_addresses = 16384;

  peer_directory(rt::loop& home, node_context& node) : home_(home), node_(node) {}

  /// Starts the connection if it is new. Empty if that would exceed a limit.
  connection_actor connection_for(const connection_key& key);
  /// Starts a connection that the journal has.
  connection_actor restore(const connection_key& key, std::uint64_t epoch);
  /// Empty if there is none.
  connection_actor find(const connection_key& key) const;
  /// The node with this incarnation has said that `address` is its own. Returns its link group,
  /// which is empty if that would exceed a limit.
  link_group_actor identify(const ip_address& address, std::uint64_t incarnation);
  bool knows(std::uint64_t incarnation) const { return by_incarnation_.contains(incarnation); }
  /// No flow goes to `address` any more. If nobody ever answered there, nothing is kept of it.
  void forget_if_unmet(const ip_address& address);

  void on(const connection_ended& message);
  void on(const link_group_ended& message);

  /// Of one peer, or of all.
  std::vector<link_group_actor> groups(const std::optional<ip_address>& address = {}) const;
  std::vector<connection_actor> connections() const;

private:
  struct peer {
    link_group_actor group;
    /// 0 while it is not known.
    std::uint64_t incarnation = 0;
    std::set<ip_address> addresses;
  };

  struct remote {
    std::shared_ptr<peer> owner;
    std::map<connection_key, connection_actor> connections;
    /// The connections may hold state that the peer relies on.
    bool met = false;
  };

  remote* find_or_add(const ip_address& address, std::shared_ptr<peer> owner);
  std::shared_ptr<peer> new_peer(const ip_address& address);
  void move(const ip_address& address, std::shared_ptr<peer> to);
  std::size_t connection_count(const peer& of) const;

  rt::loop& home_;
  node_context& node_;
  std::map<ip_address, remote> remotes_;
  std::map<std::uint64_t, std::shared_ptr<peer>> by_incarnation_;
};

} // namespace rdsd
