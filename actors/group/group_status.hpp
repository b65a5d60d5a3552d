#pragma once

#include "actors/group/group_lanes.hpp"
#include "actors/group/held_link.hpp"
#include "transport/protocol/links/link_set.hpp"

namespace rdsd {

/// A group's links as operators see them.
std::vector<link_status> describe_links(const node_context& node, const link_set& set,
                                        const path_plan& plan, const group_lanes& lanes,
                                        const std::map<link_id, held_link>& held);

} // namespace rdsd
