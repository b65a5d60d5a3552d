#include "actors/status/status_sums.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace rdsd {

node_counts sum_of(const std::vector<loop_status>& loops) {
  node_counts sum;
  for (const auto& loop : loops) {
    for (std::size_t i = 0; i < sum.counters.size(); ++i)
      sum.counters[i] += (*loop.counters)[static_cast<counter>(i)];
    for (std::size_t i = 0; i < sum.discards.size(); ++i)
      sum.discards[i] += (*loop.counters)[static_cast<discard>(i)];
    sum.actor_messages += loop.actor_messages;
    sum.messages_between_loops += loop.messages_between_loops;
  }
  return sum;
}

socket_sums sum_of(const std::vector<socket_status>& sockets) {
  socket_sums sum;
  for (const auto& each : sockets) {
    ++(each.lingering ? sum.lingering : sum.open);
    sum.congested += each.congested ? 1 : 0;
    sum.unacknowledged_datagrams += each.unacknowledged_datagrams;
    sum.oldest_unacknowledged = std::max(sum.oldest_unacknowledged, each.oldest_unacknowledged);
    sum.unread_datagrams += each.unread_datagrams;
    sum.unread_bytes += each.unread_bytes;
    sum.memory_bytes += each.memory_bytes;
  }
  return sum;
}

void add_up_connections(node_status& status) {
  std::map<ip_address, peer_status*> owners;
  for (auto& peer : status.peers)
    for (const auto& address : peer.addresses)
      owners[address] = &peer;
  for (const auto& connection : status.connections) {
    const auto found = owners.find(connection.key.remote);
    if (found == owners.end())
      continue;
    auto& peer = *found->second;
    peer.traffic += connection.traffic;
    peer.round_trips += connection.round_trips;
    peer.backlog += connection.backlog;
    for (auto& link : peer.links)
      if (const auto carried = connection.traffic_by_path.find(link.path);
          carried != connection.traffic_by_path.end() &&
          (!link.is_kernel || link.traffic_class == connection.key.traffic_class))
        link.traffic += carried->second;
  }
}

void keep_busiest(std::vector<socket_status>& sockets, std::size_t most) {
  std::erase_if(sockets, [](const socket_status& each) {
    return !each.congested && each.unacknowledged_datagrams == 0 && each.unread_datagrams == 0;
  });
  if (sockets.size() <= most)
    return;
  const auto end = sockets.begin() + static_cast<std::ptrdiff_t>(most);
  std::ranges::nth_element(sockets, end, std::greater{}, [](const socket_status& each) {
    return std::tuple{each.congested, each.oldest_unacknowledged, each.unread_bytes};
  });
  sockets.erase(end, sockets.end());
}

} // namespace rdsd
