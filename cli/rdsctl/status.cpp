#include "cli/common/command_line.hpp"
#include "cli/common/io.hpp"
#include "cli/rdsctl/commands.hpp"
#include "cli/rdsctl/sections.hpp"
#include "cli/rdsctl/table.hpp"

#include <fmt/core.h>

#include <unistd.h>

namespace rdsd::cli {
namespace {

constexpr std::string_view status_help = R"(Usage: rdsctl status [--json]

Shows the node with its sockets, what is held up, connections, peers, links and
counters. Fails if no daemon answers, and then says whether one is awaited.

      --json   print one JSON document, with more fields, instead of tables

Example:
  rdsctl status --json | jq .counters.datagrams_resent
)";

std::string node_section(const json& status) {
  const json& node = status.at("node");
  const json& rdma = node.at("rdma");
  const std::string addresses = cell(node, "addresses");
  const bool on_demand = node.value("on_demand", false);
  const char* unlisted = on_demand ? "those that get bound" : "all";
  return "Node\n" +
         format_table({
             {"id", cell(node, "id")},
             {"description", cell(node, "description")},
             {"version", cell(status, "version")},
             {"pid", cell(node, "pid") + (on_demand ? " (exits when idle)" : "")},
             {"keepers", cell(node, "keepers")},
             {"starts", cell(node, "starts")},
             {"socket", cell(node, "socket")},
             {"addresses", addresses.empty() ? unlisted : addresses},
             {"TCP port", cell(node, "listen_port")},
             {"transport", cell(node, "transport")},
             {"RDMA", rdma.value("available", false) ? "available" : "no: " + cell(rdma, "reason")},
         });
}

/// Nothing for a daemon that has no file and has never had to reload.
std::string configuration_section(const json& status) {
  const auto state = status.value("configuration", json::object());
  const auto file = cell(state, "file");
  const auto error = cell(state, "last_error");
  if (file.empty() && error.empty() && state.value("generation", 1) == 1)
    return "";
  std::vector<table_row> rows{{"file", file}, {"generation", cell(state, "generation")}};
  if (const auto set = cell(state, "set"); !set.empty())
    rows.push_back({"set at run time", set});
  if (!error.empty())
    rows.push_back({"last reload", "refused: " + error});
  return "\nConfiguration\n" + format_table(std::move(rows));
}

/// Who holds up senders: this node's ports that are full.
json congested_ports(const json& sockets) {
  auto ports = json::array();
  for (const auto& socket : sockets)
    if (socket.value("congested", false))
      ports.push_back(socket);
  return ports;
}

/// Who is held up: each such flow, with the fields of its socket.
json held_flows(const json& sockets) {
  auto held = json::array();
  for (const auto& socket : sockets) {
    for (auto flow : socket.value("flows", json::array())) {
      if (flow.value("state", "") == "flowing")
        continue;
      for (const char* key : {"address", "port", "pid"})
        flow[key] = socket.at(key);
      held.push_back(std::move(flow));
    }
  }
  return held;
}

/// Nothing while all is well.
std::string hold_up_sections(const json& sockets) {
  std::string text;
  if (const auto ports = congested_ports(sockets); !ports.empty())
    text += list_section("Congested ports", ports,
                         {{"ADDRESS", "address"},
                          {"PORT", "port"},
                          {"PID", "pid"},
                          {"UNREAD-BYTES", "unread_bytes"},
                          {"BUFFER-BYTES", "receive_buffer_bytes"},
                          {"HELD-SENDERS", "held_senders"}});
  if (const auto flows = held_flows(sockets); !flows.empty())
    text += list_section("Held flows", flows,
                         {{"ADDRESS", "address"},
                          {"PORT", "port"},
                          {"PID", "pid"},
                          {"DESTINATION", "destination"},
                          {"STATE", "state"},
                          {"DATAGRAMS", "datagrams"},
                          {"BYTES", "bytes"},
                          {"OLDEST-US", "oldest_unacknowledged_us"}});
  return text;
}

/// Nothing while everybody is simply in the default partition.
std::string partition_section(const json& status) {
  const auto partitions = status.value("partitions", json::array());
  const auto& sockets = status.at("sockets");
  const auto is_usual = [](const json& socket) {
    return socket.at("port").is_null() ||
           (socket.value("membership", "full") == "full" && cell(socket, "partition") == "default");
  };
  // Whoever is no operator is shown as the only member.
  const auto is_plain = [](const json& partition) {
    const auto members = cell(partition, "members");
    return cell(partition, "name") == "default" &&
           (members == "*" || members == std::to_string(geteuid()));
  };
  if (!status.contains("partitions") || (partitions.size() == 1 && is_plain(partitions[0]) &&
                                         std::all_of(sockets.begin(), sockets.end(), is_usual)))
    return "";
  return list_section("Partitions", partitions,
                      {{"NAME", "name"},
                       {"NUMBER", "number"},
                       {"FULL", "full_sockets"},
                       {"LIMITED", "limited_sockets"},
                       {"WITHDRAWN", "withdrawn_sockets"},
                       {"DELIVERED", "datagrams_delivered"},
                       {"REFUSED-OUT", "sends_refused"},
                       {"REFUSED-IN", "arrivals_refused"},
                       {"MEMBERS", "members"}});
}

/// Nothing for a node that has none.
std::string class_section(const json& classes) {
  if (classes.empty())
    return "";
  return list_section("Classes", classes,
                      {{"NAME", "name"},
                       {"TOS", "tos"},
                       {"PRIORITY", "priority"},
                       {"WEIGHT", "weight"},
                       {"MOST-BIT/s", "rate_bits_per_second"},
                       {"DSCP", "dscp"},
                       {"SOCKETS", "sockets"},
                       {"SENT-BYTES", "bytes_sent"},
                       {"RECEIVED-BYTES", "bytes_received"},
                       {"WAITING", "waiting_datagrams"}});
}

/// Nothing while there were none.
std::string discard_section(const json& discards) {
  std::vector<table_row> rows;
  for (const auto& [reason, count] : discards.items())
    if (count != 0)
      rows.push_back({reason, scalar_text(count)});
  return rows.empty() ? "" : "\nDiscards\n" + format_table(std::move(rows));
}

/// In two columns, so that the whole status tends to fit a screen.
std::string counter_section(const json& counters) {
  std::vector<table_row> rows((counters.size() + 1) / 2);
  std::size_t place = 0;
  for (const auto& [name, value] : counters.items()) {
    auto& row = rows[place++ % rows.size()];
    row.push_back(name);
    row.push_back(scalar_text(value));
  }
  return "\nCounters\n" + format_table(std::move(rows));
}

std::string tables(const json& status) {
  const auto partitions = partition_section(status);
  std::vector<column> socket_columns{{"ADDRESS", "address"},
                                     {"PORT", "port"},
                                     {"PID", "pid"},
                                     {"STATE", "state"},
                                     {"UNACKNOWLEDGED", "unacknowledged_datagrams"},
                                     {"UNREAD", "unread_datagrams"},
                                     {"UNREAD-BYTES", "unread_bytes"},
                                     {"CONGESTED", "congested"}};
  if (!partitions.empty())
    socket_columns.insert(socket_columns.begin() + 4,
                          {{"PARTITION", "partition"}, {"MEMBER", "membership"}});
  return node_section(status) + configuration_section(status) + partitions +
         list_section("Sockets", status.at("sockets"), socket_columns) +
         hold_up_sections(status.at("sockets")) +
         list_section("Connections", status.at("connections"),
                      {{"LOCAL", "local"},
                       {"REMOTE", "remote"},
                       {"CLASS", "class"},
                       {"STATE", "state"},
                       {"SENT", "sent"},
                       {"ACKNOWLEDGED", "acknowledged"},
                       {"RECEIVED", "received"},
                       {"WAITING", "waiting_datagrams"},
                       {"CONGESTED-PORTS", "congested_ports"}}) +
         class_section(status.value("classes", json::array())) + link_sections(status) +
         discard_section(status.value("discards", json::object())) +
         counter_section(status.at("counters"));
}

} // namespace

int status_command(const std::vector<std::string>& arguments) {
  const command_line given{arguments, {status_help, {"json"}}};
  given.limit_operands(0);
  const auto status = fetch_status();
  constexpr bool ascii_only = true;
  print(given.has("json") ? status.dump(2, ' ', ascii_only) + '\n' : tables(status));
  return 0;
}

} // namespace rdsd::cli
