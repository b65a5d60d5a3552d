#include "actors/socket/socket_reports.hpp"

#include "api/channel/compatible_rules.hpp"
#include "transport/journal/log.hpp"

#include <linux/rds.h>

namespace rdsd {

void describe_options(const channel::header& state, socket_status& status) {
  status.send_buffer_bytes = state.send_buffer_bytes();
  status.receive_buffer_bytes = state.receive_buffer_bytes();
  status.compatible = channel::is_compatible(state);
  if (const auto connects = state.connects.load(); connects != 0)
    status.connected = state.peers[connects % 2].load();
  status.inode = state.inode;
  if (const auto chosen = state.chosen_transport.load(); chosen != 0)
    status.transport = chosen - 1 == RDS_TRANS_IB ? transport_kind::rdma : transport_kind::tcp;
  status.tos = state.tos;
  status.chosen_class = state.chosen_class;
}

void count_setbacks(channel::header& state, node_context& node) {
  constexpr std::array counters{counter::sends_buffer_full, counter::sends_port_congested,
                                counter::sends_port_awaited};
  for (std::size_t i = 0; i < counters.size(); ++i)
    if (auto& count = state.send.setbacks[i]; count != 0)
      node.counters.add(counters[i], count.exchange(0));
}

port_released farewell_of(const node_context& node, socket_id socket, std::uint16_t port) {
  port_released news{socket, port};
  const auto& known = node.journal->state();
  const auto found = known.sockets.find(socket);
  if (found == known.sockets.end() || found->second.released)
    return news;
  for (const auto epoch : found->second.connections)
    if (const auto connection = known.connections.find(epoch);
        connection != known.connections.end())
      news.connections.push_back(connection->second.key);
  news.local_senders = {found->second.local_senders.begin(), found->second.local_senders.end()};
  return news;
}

} // namespace rdsd
