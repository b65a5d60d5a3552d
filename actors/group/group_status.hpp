#pragma once

#include "actors/group/group_lanes.hpp"
#include "transport/protocol/links/link_set.hpp"

namespace rdsd {

/// What a link group has of a link that is up, besides its entry in the `link_set`.
struct held_link {
  link_actor handle;
  /// The transport's own two ends.
  endpoint local;
  endpoint remote;
  link_credentials credentials;
  /// The serial of the last roster that went on it.
  std::uint64_t roster_told = 0;
  std::optional<link_time::duration> round_trip;
  std::uint64_t probes_answered = 0;
};

/// A group's links as operators see them.
std::vector<link_status> describe_links(const node_context& node, const link_set& set,
                                        const path_plan& plan, const group_lanes& lanes,
                                        const std::map<link_id, held_link>& held);

} // namespace rdsd
