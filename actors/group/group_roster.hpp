#pragma once

#include "actors/group/held_link.hpp"
#include "transport/protocol/links/link_set.hpp"

namespace rdsd {

/// The part of a link group that exchanges rosters: each end's rails, and its links' modes.
class group_roster {
public:
  group_roster(node_context& node, const link_set& set, path_plan& plan)
      : node_(node), set_(set), plan_(plan) {}

  /// Takes the peer's, and tells the node what is new in it.
  void learn(roster theirs);
  /// Sends ours on each link that has not had it as it is now.
  void publish(std::map<link_id, held_link>& links);

private:
  node_context& node_;
  const link_set& set_;
  path_plan& plan_;
  roster_frame ours_;
  peer_rails rails_told_;
};

} // namespace rdsd
