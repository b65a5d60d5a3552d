#pragma once

#include "actors/node/peer_directory.hpp"

namespace rdsd {

/// The part of the node actor that charges each connection to the user for whom it was made, for as
/// long as the node has it. A connection that exists is free to all.
class destination_book {
public:
  destination_book(node_context& node, peer_directory& peers) : node_(node), peers_(peers) {}

  /// The connection, or the outcome of datagrams that cannot have one.
  std::variant<connection_actor, outcome> connect(const connection_key& key,
                                                  const std::shared_ptr<user_account>& account);
  /// For a connection that the journal has.
  void restore(const connection_key& key, const std::shared_ptr<user_account>& account);
  /// As `peer_directory::forget_if_unmet`.
  void forget_if_unmet(const ip_address& address);

private:
  node_context& node_;
  peer_directory& peers_;
  std::map<ip_address, std::map<connection_key, user_claim>> charges_;
};

} // namespace rdsd
