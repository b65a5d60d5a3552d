#include "actors/group/group_status.hpp"

#include <algorithm>

namespace rdsd {
namespace {

std::string_view state_of(const link_status& link, bool confirmed, link_standing standing) {
  if (!confirmed)
    return "confirming";
  if (link.connections != 0)
    return "active";
  constexpr std::array names{"standby", "damped", "drained"};
  return names.at(static_cast<std::size_t>(standing));
}

std::string why_not_rdma(const node_context& node, const link_set& set, const path_plan& plan,
                         const link_path& path) {
  const link_path twin{path.ends, transport_kind::rdma};
  if (set.is_up(twin) || node.settings.transport != transport_choice::automatic)
    return {};
  const auto obstacle = plan.obstacle(twin);
  if (node.drivers.size() == 1 || (!obstacle.empty() && !node.rdma_unavailable.empty()))
    return node.rdma_unavailable;
  if (const auto* own = find_rail(plan.ours(), path.ends.local); own != nullptr && !own->rdma)
    return "no RDMA device has the address " + to_string(own->address);
  if (!obstacle.empty())
    return std::string{obstacle};
  const auto tried = set.entries().find(twin);
  return tried != set.entries().end() && !tried->second.last_dial_error.empty()
             ? tried->second.last_dial_error
             : "the RDMA link is not up yet";
}

} // namespace

std::vector<link_status> describe_links(const node_context& node, const link_set& set,
                                        const path_plan& plan, const group_lanes& lanes,
                                        const std::map<link_id, held_link>& held) {
  std::vector<link_status> links;
  for (const auto& [path, each] : set.entries()) {
    auto& link = links.emplace_back(link_status{static_cast<std::uint64_t>(each.number), path,
                                                "down", plan.mode(path), each.last_down_reason});
    link.resets = each.resets;
    if (!each.is_up) {
      const auto obstacle = plan.obstacle(path);
      link.last_error = obstacle.empty() ? each.last_dial_error : std::string{obstacle};
      continue;
    }
    const auto& more = held.at(each.latest.id);
    link.is_up = true;
    link.dialed = each.latest.dialed;
    link.local = more.local;
    link.remote = more.remote;
    link.key = more.credentials.key;
    link.connections = lanes.connections_on(each.latest.id);
    link.round_trip = more.round_trip;
    link.probes_answered = more.probes_answered;
    link.fallback_reason = why_not_rdma(node, set, plan, path);
    link.state = state_of(link, each.latest.confirmed,
                          link_set::standing_of(path, each, plan, node.home->now()));
  }
  std::ranges::stable_sort(links, {}, [](const link_status& each) {
    return std::tuple{!each.is_up, each.connections == 0,
                      each.path.transport != transport_kind::rdma};
  });
  return links;
}

} // namespace rdsd
