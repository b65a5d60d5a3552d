#pragma once

#include "actors/node_context.hpp"
#include "transport/protocol/links/address_claims.hpp"

#include <set>

namespace rdsd {

/// The part of the node actor that knows which addresses are which peer's, and has a link group
/// for each peer and a connection for each pair of addresses.
///
/// An address is taken for a peer of its own until a hello shows whose it is, or else a roster.
class peer_directory {
public:
  static constexpr std::size_t max_addresses = 16384;

  /// `remind` should lead to a call of `grant_claims`.
  peer_directory(node_context& node, std::function<void()> remind)
      : node_(node), claims_timer_(*node.home, std::move(remind)) {}

  /// Starts the connection if it is new. Empty if that would exceed a limit.
  connection_actor connection_for(const connection_key& key);
  /// Starts a connection that the journal has.
  connection_actor restore(const connection_key& key, std::uint64_t epoch);
  /// Empty if there is none.
  connection_actor find(const connection_key& key) const;
  /// The node with this incarnation has said that `address` is its own. Returns its link group,
  /// which is empty if that would exceed a limit.
  link_group_actor identify(const ip_address& address, std::uint64_t incarnation);
  /// A kernel has a link for this connection. Returns what `connection_for` does.
  connection_actor meet_kernel(const connection_key& key, transport_kind transport);
  bool has_met_kernel() const { return has_met_kernel_; }
  /// From now on all goes to this address in class 0, until a link there can carry others. Returns
  /// what `find` does.
  connection_actor merge_classes(const connection_key& key);
  std::uint8_t class_for(const ip_address& address, std::uint8_t wanted) const;
  /// Starts the group if it is new. Empty if that would exceed a limit.
  link_group_actor group_for(const ip_address& address);
  bool knows(std::uint64_t incarnation) const { return by_incarnation_.contains(incarnation); }
  /// Whether it is in use as a peer's address, or a peer lists it and it may be dialed.
  bool has_heard_of(const ip_address& address) const {
    return remotes_.contains(address) || claims_.is_claimed(address);
  }
  bool has_met(const ip_address& address) const {
    const auto far = remotes_.find(address);
    return far != remotes_.end() && far->second.met;
  }
  /// No flow goes to `address` any more. If nobody ever answered there, nothing is kept of it.
  void forget_if_unmet(const ip_address& address);

  void on(const connection_ended& message);
  void on(const link_group_ended& message);
  void on(peer_rails message);
  /// Gives the addresses at which nobody has answered to the peers that list them.
  void grant_claims();

  /// Of one peer, or of all.
  std::vector<link_group_actor> groups(const std::optional<ip_address>& address = {}) const;
  std::vector<connection_actor> connections() const;

private:
  struct peer {
    link_group_actor group;
    /// 0 while it is not known.
    std::uint64_t incarnation = 0;
    std::set<ip_address> addresses;
    /// These are from its latest roster.
    std::uint64_t node_id = 0;
    peer_rails listed;
  };

  struct remote {
    std::shared_ptr<peer> owner;
    std::map<connection_key, connection_actor> connections;
    /// The connections may hold state that the peer relies on.
    bool met = false;
    bool has_one_class = false;
  };

  remote* find_or_add(const ip_address& address, std::shared_ptr<peer> owner);
  std::shared_ptr<peer> new_peer(const ip_address& address);
  void move(const ip_address& address, std::shared_ptr<peer> to);
  std::size_t connection_count(const peer& of) const;
  void set_listed(peer& of, peer_rails listed);
  void watch_claims();

  node_context& node_;
  bool has_met_kernel_ = false;
  std::map<ip_address, remote> remotes_;
  std::map<std::uint64_t, std::shared_ptr<peer>> by_incarnation_;
  address_claims claims_;
  rt::timer claims_timer_;
};

} // namespace rdsd
