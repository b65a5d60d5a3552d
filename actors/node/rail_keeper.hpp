#pragma once

#include "actors/node/peer_directory.hpp"

namespace rdsd {

/// The part of the node actor that follows its rails and the modes that operators give addresses,
/// and tells the link groups.
class rail_keeper {
public:
  rail_keeper(node_context& node, peer_directory& peers) : node_(node), peers_(peers) {}

  /// The host may have changed.
  void survey() { survey(false); }
  /// Returns false unless the order gives a mode to an address that the node knows.
  bool keep_mode(const link_order& order);

private:
  void survey(bool has_new_modes);

  node_context& node_;
  peer_directory& peers_;
};

} // namespace rdsd
