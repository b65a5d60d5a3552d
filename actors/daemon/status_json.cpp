#include "actors/daemon/status_json.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <unistd.h>

namespace rdsd {
namespace {

using json = nlohmann::ordered_json;

/// As text, since many readers of JSON cannot hold 64 bits.
std::string id_text(std::uint64_t id) {
  return fmt::format("{:016x}", id);
}

json describe(const ip_address& address) {
  return to_string(address);
}

json describe(const flow_status& flow) {
  return {{"destination", to_string(flow.destination)},
          {"datagrams", flow.datagrams},
          {"bytes", flow.bytes},
          {"state", flow.state}};
}

template <class T>
json describe(const std::vector<T>& all);

json describe(const socket_status& socket) {
  return {{"id", id_text(static_cast<std::uint64_t>(socket.id))},
          {"address", socket.bound ? describe(socket.bound->address) : json{}},
          {"port", socket.bound ? json(socket.bound->port) : json{}},
          {"pid", socket.pid},
          {"state", socket.lingering ? "lingering" : "open"},
          {"congested", socket.congested},
          {"send_buffer_bytes", socket.send_buffer_bytes},
          {"receive_buffer_bytes", socket.receive_buffer_bytes},
          {"unacknowledged_datagrams", socket.unacknowledged_datagrams},
          {"unread_datagrams", socket.unread_datagrams},
          {"unread_bytes", socket.unread_bytes},
          {"held_senders", describe(socket.held_senders)},
          {"flows", describe(socket.flows)}};
}

json describe(const connection_status& connection) {
  return {{"local", describe(connection.key.local)},
          {"remote", describe(connection.key.remote)},
          {"class", connection.key.traffic_class},
          {"state", connection.up ? "up" : "down"},
          {"sent", connection.sent},
          {"acknowledged", connection.acknowledged},
          {"received", connection.received},
          {"waiting_datagrams", connection.waiting_datagrams},
          {"refusals_kept", connection.refusals_kept},
          {"congested_ports", connection.congested_ports}};
}

json describe(const link_status& link) {
  return {{"id", link.id},
          {"peer", describe(link.peer)},
          {"transport", to_string(link.transport)},
          {"dialect", "native"},
          {"dialed", link.dialed},
          {"local", to_string(link.local)},
          {"remote", to_string(link.remote)},
          {"fallback_reason", link.fallback_reason}};
}

json describe(const peer_status& peer) {
  const char* without_link = peer.dialing ? "dialing" : "idle";
  return {{"addresses", describe(peer.addresses)},
          {"node_id", id_text(peer.node_id)},
          {"incarnation", id_text(peer.incarnation)},
          {"state", peer.link ? "up" : without_link},
          {"last_error", peer.last_error}};
}

template <class T>
json describe(const std::vector<T>& all) {
  auto list = json::array();
  for (const auto& each : all)
    list.push_back(describe(each));
  return list;
}

json describe(const node_identity& identity, const node_settings& settings) {
  constexpr std::array choices{"auto", "tcp", "rdma"};
  return {
      {"id", id_text(identity.node_id)},
      {"incarnation", id_text(identity.incarnation)},
      {"pid", getpid()},
      {"starts", identity.starts},
      {"keepers", identity.keepers},
      {"socket", settings.socket_path},
      {"addresses", describe(settings.addresses)},
      {"listen_port", settings.listen_port},
      {"transport", choices.at(static_cast<std::size_t>(settings.transport))},
      {"on_demand", settings.on_demand},
      {"rdma",
       {{"available", identity.rdma_unavailable.empty()}, {"reason", identity.rdma_unavailable}}}};
}

} // namespace

std::string to_json(node_status status, const node_identity& identity,
                    const node_settings& settings, const counter_set& counters) {
  std::ranges::sort(status.sockets, {}, &socket_status::bound);
  std::ranges::sort(status.connections, {}, &connection_status::key);
  std::ranges::sort(status.peers, {}, &peer_status::addresses);
  std::vector<link_status> links;
  for (const auto& peer : status.peers)
    if (peer.link)
      links.push_back(*peer.link);
  auto totals = json::object();
  for (std::size_t i = 0; i < counter_names.size(); ++i)
    totals[std::string{counter_names[i]}] = counters[static_cast<counter>(i)];
  const json document{{"version", RDSD_VERSION},
                      {"node", describe(identity, settings)},
                      {"sockets", describe(status.sockets)},
                      {"connections", describe(status.connections)},
                      {"peers", describe(status.peers)},
                      {"links", describe(links)},
                      {"counters", totals}};
  return document.dump(-1, ' ', false, json::error_handler_t::replace);
}

} // namespace rdsd
