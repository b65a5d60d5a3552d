#include "actors/metrics/page.hpp"

#include "actors/metrics/class_series.hpp"
#include "actors/metrics/counter_help.hpp"
#include "actors/metrics/text_format.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

namespace rdsd::metrics {
namespace {

constexpr std::string_view shared_label = "other";

void write_gauge(text_writer& out, std::string_view name, std::string_view help,
                 std::uint64_t value) {
  out.family(name, "gauge", help);
  out.count("", value);
}

void write_process(text_writer& out, const node_snapshot& node, const process_facts& process) {
  out.family("info", "gauge", "The daemon's release and the node's id.");
  out.count(label("version", process.version) + ',' +
                label("node_id", fmt::format("{:016x}", node.node_id)),
            1);
  out.family("start_time_seconds", "gauge", "When this daemon started, since the Unix epoch.");
  out.seconds("", std::chrono::floor<std::chrono::seconds>(process.started.time_since_epoch()));
  write_gauge(out, "daemon_starts", "Daemons that have served the node's present state.",
              node.starts);
  write_gauge(out, "rdma_available", "Whether the node can have RDMA links.",
              node.has_rdma ? 1 : 0);
  write_gauge(out, "descriptors_limit", "The most descriptors that the daemon may have open.",
              process.descriptor_limit);
  if (process.open_descriptors)
    write_gauge(out, "descriptors_open", "Descriptors that the daemon has open.",
                *process.open_descriptors);
}

void write_counts(text_writer& out, const node_counts& counts) {
  for (const auto& [which, help] : counter_help) {
    const auto index = static_cast<std::size_t>(which);
    out.family(fmt::format("{}_total", counter_names.at(index)), "counter", help);
    out.count("", counts.counters.at(index));
  }
  out.family("actor_messages_total", "counter", "Messages that actors have handled.");
  out.count("", counts.actor_messages);
  out.family("messages_between_loops_total", "counter",
             "Messages that reached a loop from another thread.");
  out.count("", counts.messages_between_loops);
  out.family("discards_total", "counter",
             "Datagrams that did not reach an application, or may not have, by reason.");
  for (std::size_t i = 0; i < discard_names.size(); ++i)
    out.count(label("reason", discard_names[i]), counts.discards[i]);
}

void write_sockets(text_writer& out, const socket_sums& sockets) {
  out.family("sockets", "gauge", "Sockets, by state.");
  out.count(label("state", "open"), sockets.open);
  out.count(label("state", "lingering"), sockets.lingering);
  write_gauge(out, "congested_ports", "Local ports whose senders are held back.",
              sockets.congested);
  write_gauge(out, "unacknowledged_datagrams", "Datagrams that were sent and have no outcome yet.",
              sockets.unacknowledged_datagrams);
  out.family("oldest_unacknowledged_age_seconds", "gauge",
             "How long the oldest datagram without an outcome has waited.");
  out.seconds("", sockets.oldest_unacknowledged);
  write_gauge(out, "unread_datagrams", "Datagrams that wait for their application.",
              sockets.unread_datagrams);
  write_gauge(out, "unread_bytes", "Bytes that wait for their application.", sockets.unread_bytes);
  write_gauge(out, "socket_memory_bytes", "The memory of all sockets, as last measured.",
              sockets.memory_bytes);
}

/// No user is named, since anybody may read the page.
void write_users(text_writer& out, const node_snapshot& node) {
  out.family("user_limit_usage_ratio", "gauge",
             "The largest share of a per-user limit that any one user holds.");
  for (const auto& [name, which] : {std::pair{"sockets", resource::sockets},
                                    {"memory", resource::memory},
                                    {"destinations", resource::destinations},
                                    {"descriptors", resource::descriptors},
                                    {"clients", resource::clients}}) {
    std::uint64_t most = 0;
    for (const auto& each : which == resource::clients ? node.status.clients : node.status.users)
      most = std::max(most, each.used[which]);
    if (const auto limit = node.limits[which]; limit != user_limits::none && limit != 0)
      out.ratio(label("resource", name), static_cast<double>(most) / static_cast<double>(limit));
  }
}

void write_partitions(text_writer& out, const std::vector<partition_status>& partitions) {
  out.family("partition_sockets", "gauge", "Bound sockets, by partition and membership.");
  for (const auto& each : partitions)
    for (std::size_t level = 0; level < each.sockets.size(); ++level)
      out.count(label("partition", each.rule.name) + ',' +
                    label("membership", to_string(static_cast<member_level>(level))),
                each.sockets[level]);
  for (std::size_t i = 0; i < partition_counters.size(); ++i) {
    const auto& [name, help] = partition_counters[i];
    out.family(fmt::format("partition_{}_total", name), "counter", help);
    for (const auto& each : partitions)
      out.count(label("partition", each.rule.name), each.counts[i]);
  }
}

/// These hold however many peers and links go without series of their own.
void write_network(text_writer& out, const node_status& status) {
  std::map<std::string_view, std::uint64_t> peers{{"up", 0}, {"dialing", 0}, {"idle", 0}};
  std::map<std::string_view, std::uint64_t> links{{"active", 0},  {"standby", 0},    {"damped", 0},
                                                  {"drained", 0}, {"confirming", 0}, {"down", 0}};
  for (const auto& peer : status.peers) {
    ++peers[peer.state()];
    for (const auto& link : peer.links)
      ++links[link.state];
  }
  out.family("peers", "gauge", "Peers, by state.");
  for (const auto& [state, count] : peers)
    out.count(label("state", state), count);
  out.family("links", "gauge", "Links, by state.");
  for (const auto& [state, count] : links)
    out.count(label("state", state), count);
  out.family("rail_up", "gauge", "Whether the rail has its address, and its interface carrier.");
  for (const auto& each : status.rails)
    out.count(label("rail", to_string(each.address)), each.up ? 1 : 0);
}

template <class Series>
struct labelled {
  std::string labels;
  const Series* series = nullptr;
  /// A state says nothing of many peers or links at once.
  bool is_shared = false;
};

std::string labels_for(const ip_address& peer) {
  return label("peer", to_string(peer));
}

std::string link_labels(std::string_view rail, std::string_view peer, std::string_view transport) {
  return label("rail", rail) + ',' + label("peer", peer) + ',' + label("transport", transport);
}

std::string labels_for(const link_path& path) {
  return link_labels(to_string(path.ends.local), to_string(path.ends.remote),
                     to_string(path.transport));
}

template <class Table>
auto rows_of(const Table& table, const std::string& shared_labels) {
  std::vector<labelled<typename Table::series>> rows;
  rows.reserve(table.named.size() + 1);
  for (const auto& [name, each] : table.named)
    rows.push_back({labels_for(name), &each});
  if (table.rest.now || table.rest.counted != activity{})
    rows.push_back({shared_labels, &table.rest, true});
  return rows;
}

template <class Rows>
void write_activity(text_writer& out, std::string_view owner, const Rows& rows) {
  struct figure {
    std::string_view name;
    std::uint64_t traffic_counts::* field;
    std::string_view help;
  };
  constexpr std::array<figure, 5> figures{{
      {"sent_datagrams", &traffic_counts::datagrams_sent, "Datagrams first transmitted"},
      {"sent_bytes", &traffic_counts::bytes_sent, "Payload first transmitted"},
      {"resent_datagrams", &traffic_counts::datagrams_resent, "Datagrams transmitted again"},
      {"received_datagrams", &traffic_counts::datagrams_received, "New datagrams that arrived"},
      {"received_bytes", &traffic_counts::bytes_received, "New payload that arrived"},
  }};
  for (const auto& [name, field, help] : figures) {
    out.family(fmt::format("{}_{}_total", owner, name), "counter",
               fmt::format("{}, by {}.", help, owner));
    for (const auto& row : rows)
      out.count(row.labels, row.series->counted.traffic.*field);
  }
  out.family(fmt::format("{}_resets_total", owner), "counter",
             fmt::format("Times that a link failed or was reset, by {}.", owner));
  for (const auto& row : rows)
    out.count(row.labels, row.series->counted.resets);
}

/// A gauge that `value` works out from the gauges of each row that has any.
template <class Rows, class Value>
void write_each(text_writer& out, std::string_view name, std::string_view help, const Rows& rows,
                bool adds_up, Value value) {
  out.family(name, "gauge", help);
  for (const auto& row : rows)
    if (row.series->now && (adds_up || !row.is_shared))
      out.count(row.labels, static_cast<std::uint64_t>(value(*row.series->now)));
}

void write_peers(text_writer& out, const series_book::peer_table& table) {
  const auto rows = rows_of(table, label("peer", shared_label));
  write_each(out, "peer_up", "Whether the peer has a link.", rows, false,
             [](const peer_gauges& now) { return now.level != redundancy::down; });
  write_each(out, "peer_redundancy", "0 for down, 1 single, 2 asymmetric and 3 symmetric.", rows,
             false, [](const peer_gauges& now) { return now.level; });
  write_each(out, "peer_unacknowledged_datagrams", "Datagrams for the peer without an outcome.",
             rows, true,
             [](const peer_gauges& now) { return now.backlog.unacknowledged_datagrams; });
  write_each(out, "peer_waiting_datagrams", "Datagrams for the peer that have not left yet.", rows,
             true, [](const peer_gauges& now) { return now.backlog.waiting_datagrams; });
  out.family("peer_oldest_unacknowledged_age_seconds", "gauge",
             "How long the oldest datagram for the peer has waited for its outcome.");
  for (const auto& row : rows)
    if (row.series->now)
      out.seconds(row.labels, row.series->now->backlog.oldest_unacknowledged);
  write_activity(out, "peer", rows);

  activity all;
  out.family("peer_round_trip_seconds", "summary",
             "From a datagram's transmission to its acknowledgement, sampled, by peer.");
  for (const auto& row : rows) {
    out.summary(row.labels, row.series->counted.round_trips);
    all.round_trips += row.series->counted.round_trips;
    all.probe_round_trips += row.series->counted.probe_round_trips;
  }
  out.family("round_trip_seconds", "histogram",
             "Round trips to all peers, of sampled datagrams and of probes.");
  out.histogram(label("of", "data"), all.round_trips);
  out.histogram(label("of", "probe"), all.probe_round_trips);
}

void write_links(text_writer& out, const series_book::link_table& table) {
  const auto rows = rows_of(table, link_labels(shared_label, shared_label, shared_label));
  write_each(out, "link_up", "Whether the link is up.", rows, false,
             [](const link_gauges& now) { return now.is_up; });
  write_each(out, "link_enabled", "0 if an operator has drained or disabled the link.", rows, false,
             [](const link_gauges& now) { return now.mode == link_mode::enabled; });
  write_each(out, "link_connections", "Connections that the link carries.", rows, true,
             [](const link_gauges& now) { return now.connections; });
  out.family("link_probe_round_trip_seconds", "gauge", "The round trip of the latest probe.");
  for (const auto& row : rows)
    if (const auto& now = row.series->now; now && now->round_trip && !row.is_shared)
      out.seconds(row.labels, *now->round_trip);
  write_activity(out, "link", rows);
}

} // namespace

std::string write_page(const node_snapshot& node, const series_book& book,
                       const process_facts& process) {
  text_writer out;
  write_process(out, node, process);
  write_counts(out, node.counts);
  write_sockets(out, sum_of(node.status.sockets));
  write_users(out, node);
  write_partitions(out, node.status.partitions);
  write_network(out, node.status);
  write_classes(out, node.status.classes);
  write_peers(out, book.peers());
  write_links(out, book.links());
  return std::move(out).finish();
}

} // namespace rdsd::metrics
