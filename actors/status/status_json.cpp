#include "actors/status/status_json.hpp"

#include "actors/management/baselines.hpp"
#include "actors/status/classes_json.hpp"
#include "actors/status/events_json.hpp"
#include "actors/status/partition_report.hpp"
#include "actors/status/services_json.hpp"
#include "transport/security/keyring.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <unistd.h>

#include <algorithm>

namespace rdsd {
namespace {

using json = nlohmann::ordered_json;

constexpr std::size_t sockets_in_brief = 256;

/// As text, since many readers of JSON cannot hold 64 bits.
std::string id_text(std::uint64_t id) {
  return fmt::format("{:016x}", id);
}

std::int64_t in_us(link_time::duration span) {
  return span / std::chrono::microseconds{1};
}

void add_fields(json& fields, const traffic_counts& traffic) {
  fields["datagrams_sent"] = traffic.datagrams_sent;
  fields["bytes_sent"] = traffic.bytes_sent;
  fields["datagrams_resent"] = traffic.datagrams_resent;
  fields["datagrams_received"] = traffic.datagrams_received;
  fields["bytes_received"] = traffic.bytes_received;
}

void add_fields(json& fields, const backlog_status& backlog) {
  fields["unacknowledged_datagrams"] = backlog.unacknowledged_datagrams;
  fields["waiting_datagrams"] = backlog.waiting_datagrams;
  fields["oldest_unacknowledged_us"] = in_us(backlog.oldest_unacknowledged);
}

json describe(const round_trip_histogram& trips) {
  auto fields = json::object();
  fields["count"] = trips.count();
  fields["sum_us"] = trips.sum_us;
  fields["buckets"] = trips.buckets;
  return fields;
}

json describe(const socket_sums& sockets) {
  return {{"sockets", sockets.open + sockets.lingering},
          {"congested_ports", sockets.congested},
          {"unacknowledged_datagrams", sockets.unacknowledged_datagrams},
          {"oldest_unacknowledged_us", in_us(sockets.oldest_unacknowledged)},
          {"unread_datagrams", sockets.unread_datagrams},
          {"unread_bytes", sockets.unread_bytes}};
}

json describe_discards(const node_counts& counts) {
  auto fields = json::object();
  for (std::size_t i = 0; i < discard_names.size(); ++i)
    fields[std::string{discard_names[i]}] = counts.discards[i];
  return fields;
}

json describe(const ip_address& address) {
  return to_string(address);
}

json describe(const release_number& release) {
  const auto [first, second, third] = release;
  return release == release_number{} ? json{} : json(fmt::format("{}.{}.{}", first, second, third));
}

json describe(key_id id) {
  return to_string(id);
}

json describe(const flow_status& flow) {
  return {{"destination", to_string(flow.destination)},
          {"datagrams", flow.datagrams},
          {"bytes", flow.bytes},
          {"state", flow.state},
          {"oldest_unacknowledged_us", in_us(flow.oldest_unacknowledged)}};
}

template <class T>
json describe(const std::vector<T>& all);

json describe(const socket_status& socket) {
  return {{"id", id_text(static_cast<std::uint64_t>(socket.id))},
          {"address", socket.bound ? describe(socket.bound->address) : json{}},
          {"port", socket.bound ? json(socket.bound->port) : json{}},
          {"pid", socket.pid},
          {"uid", socket.user},
          {"state", socket.lingering ? "lingering" : "open"},
          {"compatible", socket.compatible},
          {"transport", socket.transport ? json(to_string(*socket.transport)) : json{}},
          {"tos", socket.tos},
          {"partition", socket.partition_name.empty() ? json{} : json(socket.partition_name)},
          {"partition_number",
           socket.partition == no_membership.partition() ? json{} : json(socket.partition)},
          {"membership", to_string(socket.level)},
          {"class", socket.class_name},
          {"congested", socket.congested},
          {"send_buffer_bytes", socket.send_buffer_bytes},
          {"receive_buffer_bytes", socket.receive_buffer_bytes},
          {"unacknowledged_datagrams", socket.unacknowledged_datagrams},
          {"oldest_unacknowledged_us", in_us(socket.oldest_unacknowledged)},
          {"unread_datagrams", socket.unread_datagrams},
          {"unread_bytes", socket.unread_bytes},
          {"memory_bytes", socket.memory_bytes},
          {"held_senders", describe(socket.held_senders)},
          {"flows", describe(socket.flows)},
          {"loop", socket.loop}};
}

json describe(const connection_status& connection) {
  json fields{{"local", describe(connection.key.local)},
              {"remote", describe(connection.key.remote)},
              {"class", connection.key.traffic_class},
              {"state", connection.up ? "up" : "down"},
              {"sent", connection.sent},
              {"acknowledged", connection.acknowledged},
              {"received", connection.received},
              {"refusals_kept", connection.refusals_kept},
              {"congested_ports", connection.congested_ports},
              {"loop", connection.loop}};
  add_fields(fields, connection.backlog);
  return fields;
}

json describe(const rail& each) {
  return {{"address", describe(each.address)},
          {"state", each.up ? "up" : "down"},
          {"mode", to_string(each.mode)},
          {"rdma", each.rdma}};
}

const char* security_of(const link_status& link) {
  if (!link.key)
    return "none";
  return link.path.transport == transport_kind::tcp ? "encrypted" : "authenticated";
}

json describe(const link_status& link) {
  json fields{{"id", link.id},
              {"local_rail", describe(link.path.ends.local)},
              {"peer", describe(link.path.ends.remote)},
              {"transport", to_string(link.path.transport)},
              {"dscp", link.path.dscp},
              {"state", link.state},
              {"mode", to_string(link.mode)},
              {"last_down_reason", link.last_down_reason},
              {"resets", link.resets}};
  add_fields(fields, link.traffic);
  if (!link.is_up) {
    fields["last_error"] = link.last_error;
    return fields;
  }
  const auto trip = link.round_trip;
  fields.update({{"dialect", link.is_kernel ? "kernel" : "native"},
                 {"security", security_of(link)},
                 {"key", link.key ? describe(*link.key) : json{}},
                 {"dialed", link.dialed},
                 {"local", to_string(link.local)},
                 {"remote", to_string(link.remote)},
                 {"connections", link.connections},
                 {"round_trip_us", trip ? json(in_us(*trip)) : json{}},
                 {"probes_answered", link.probes_answered},
                 {"fallback_reason", link.fallback_reason}});
  if (link.is_kernel)
    fields["class"] = link.traffic_class;
  return fields;
}

json describe(const peer_status& peer) {
  json fields{{"addresses", describe(peer.addresses)},
              {"node_id", id_text(peer.node_id)},
              {"incarnation", id_text(peer.incarnation)},
              {"version", describe(peer.release)},
              {"state", peer.state()},
              {"redundancy", to_string(peer.level)},
              {"last_error", peer.last_error},
              {"resets", peer.resets}};
  add_fields(fields, peer.traffic);
  add_fields(fields, peer.backlog);
  fields["round_trips"] = describe(peer.round_trips);
  fields["probe_round_trips"] = describe(peer.probe_round_trips);
  return fields;
}

json describe_amounts(const per_resource<std::uint64_t>& amounts) {
  auto fields = json::object();
  for (const auto& [name, which] : {std::pair{"sockets", resource::sockets},
                                    {"memory_bytes", resource::memory},
                                    {"destinations", resource::destinations},
                                    {"descriptors", resource::descriptors},
                                    {"clients", resource::clients}})
    fields[name] = amounts[which] == user_limits::none ? json{} : json(amounts[which]);
  return fields;
}

json describe_users(const node_status& status) {
  std::map<user_id, per_resource<std::uint64_t>> users;
  for (const auto& each : status.users)
    users[each.user] = each.used;
  for (const auto& each : status.clients)
    users[each.user][resource::clients] = each.used[resource::clients];
  auto list = json::array();
  for (const auto& [user, used] : users) {
    json fields{{"uid", user}};
    fields.update(describe_amounts(used));
    list.push_back(std::move(fields));
  }
  return list;
}

json describe(const configuration_status& configuration) {
  return {{"file", configuration.file.empty() ? json{} : json(configuration.file)},
          {"generation", configuration.generation},
          {"last_error", configuration.last_error},
          {"set", configuration.set}};
}

json describe(const loop_status& loop) {
  auto counted = json::object();
  for (std::size_t i = 0; i < counter_names.size(); ++i)
    counted[std::string{counter_names[i]}] = (*loop.counters)[static_cast<counter>(i)];
  counted["actor_messages"] = loop.actor_messages;
  counted["messages_between_loops"] = loop.messages_between_loops;
  return counted;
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
  return {{"id", id_text(identity.node_id)},
          {"incarnation", id_text(identity.incarnation)},
          {"description", settings.description.empty() ? json{} : json(settings.description)},
          {"pid", getpid()},
          {"starts", identity.starts},
          {"keepers", identity.keepers},
          {"socket", settings.socket_path},
          {"addresses", describe(settings.addresses)},
          {"listen_port", settings.listen_port},
          {"transport", choices.at(static_cast<std::size_t>(settings.transport))},
          {"keys", settings.keys ? describe(settings.keys->ids()) : json::array()},
          {"key_file", settings.key_file.empty() ? json{} : json(settings.key_file)},
          {"key_required", settings.admission.needs_key},
          {"encryption_required", settings.requires_encryption},
          {"user_limits", describe_amounts(settings.limits)},
          {"metrics", settings.metrics ? json(to_string(*settings.metrics)) : json{}},
          {"on_demand", settings.on_demand},
          {"threads", settings.threads},
          {"rdma",
           {{"available", identity.rdma_unavailable.empty()},
            {"reason", identity.rdma_unavailable},
            {"memory_limit_bytes", settings.rdma_memory_bytes}}}};
}

} // namespace

json status_document(node_status status, const node_identity& identity,
                     const node_settings& settings, const std::vector<loop_status>& loops,
                     bool is_brief) {
  add_up_connections(status);
  add_up_classes(status, settings.classes, loops);
  const auto backlog = sum_of(status.sockets);
  if (is_brief) {
    keep_busiest(status.sockets, sockets_in_brief);
    status.connections.clear();
  }
  std::ranges::sort(status.sockets, {}, &socket_status::bound);
  std::ranges::sort(status.connections, {}, &connection_status::key);
  std::ranges::sort(status.peers, {}, &peer_status::addresses);
  std::vector<link_status> links;
  std::vector<link_status> links_down;
  for (const auto& peer : status.peers)
    for (const auto& link : peer.links)
      (link.is_up ? links : links_down).push_back(link);
  const auto by_loop = describe(loops);
  auto totals = json::object();
  for (const auto& counted : by_loop)
    for (const auto& [name, value] : counted.items())
      totals[name] = totals.value(name, std::uint64_t{0}) + value.get<std::uint64_t>();
  json document{{"version", RDSD_VERSION},
                {"node", describe(identity, settings)},
                {"configuration", describe(status.configuration)},
                {"sockets", describe(status.sockets)},
                {"services", describe_services(status.services)},
                {"users", describe_users(status)},
                {"partitions", describe_partitions(status.partitions)},
                {"connections", describe(status.connections)},
                {"classes", classes_as_json(status.classes)},
                {"peers", describe(status.peers)},
                {"rails", describe(status.rails)},
                {"links", describe(links)},
                {"links_down", describe(links_down)},
                {"backlog", describe(backlog)},
                {"round_trip_bounds_us", round_trip_histogram::bounds_us},
                {"discards", describe_discards(sum_of(loops))},
                {"counters", totals},
                {"loops", by_loop}};
  if (status.events)
    add_event_sections(document, *status.events, is_brief);
  return document;
}

std::string to_json(node_status status, const node_identity& identity,
                    const node_settings& settings, const std::vector<loop_status>& loops,
                    bool is_brief, const management::counter_baselines* cleared) {
  auto document = status_document(std::move(status), identity, settings, loops, is_brief);
  if (cleared != nullptr)
    cleared->apply(document);
  return document.dump(-1, ' ', false, json::error_handler_t::replace);
}

} // namespace rdsd
