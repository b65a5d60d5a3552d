#include "cli/rdsctl/sections.hpp"

#include "api/control/admin.hpp"
#include "cli/common/io.hpp"
#include "cli/rdsctl/table.hpp"

#include <fmt/core.h>

namespace rdsd::cli {

json fetch_status() {
  return json::parse(value_of(control::fetch_status()));
}

bool goes_to_kernel(const json& link) {
  return cell(link, "dialect") == "kernel";
}

std::string scalar_text(const json& value) {
  if (value.is_string())
    return value;
  if (value.is_boolean())
    return value ? "yes" : "no";
  return value.is_null() ? "" : value.dump();
}

std::string cell(const json& object, const char* key) {
  const auto value = object.value(key, json{});
  if (!value.is_array())
    return scalar_text(value);
  std::string list;
  for (const auto& element : value)
    list.append(list.empty() ? "" : ",").append(scalar_text(element));
  return list;
}

std::string list_section(std::string_view title, const json& entries,
                         const std::vector<column>& columns) {
  if (entries.empty())
    return fmt::format("\n{}: none\n", title);
  std::vector<table_row> rows(1 + entries.size());
  for (const auto& [heading, key] : columns) {
    rows[0].emplace_back(heading);
    for (std::size_t i = 0; i < entries.size(); ++i)
      rows[i + 1].push_back(cell(entries[i], key));
  }
  return fmt::format("\n{}\n{}", title, format_table(std::move(rows)));
}

std::string link_sections(const json& status) {
  const auto& links = status.at("links");
  std::vector<column> columns{{"ID", "id"},
                              {"RAIL", "local_rail"},
                              {"PEER", "peer"},
                              {"TRANSPORT", "transport"},
                              {"STATE", "state"},
                              {"CONNECTIONS", "connections"},
                              {"RTT-US", "round_trip_us"},
                              {"LAST-DOWN", "last_down_reason"}};
  if (!cell(status.at("node"), "keys").empty())
    columns.insert(columns.begin() + 4, {{"SECURITY", "security"}, {"KEY", "key"}});
  if (std::any_of(links.begin(), links.end(),
                  [](const json& link) { return link.value("dscp", 0) != 0; }))
    columns.insert(columns.begin() + 4, {"DSCP", "dscp"});
  if (std::any_of(links.begin(), links.end(), goes_to_kernel))
    columns.insert(columns.begin() + 4, {"DIALECT", "dialect"});
  if (std::any_of(links.begin(), links.end(),
                  [](const json& link) { return !cell(link, "fallback_reason").empty(); }))
    columns.push_back({"WHY-NOT-RDMA", "fallback_reason"});
  auto text =
      list_section(
          "Rails", status.at("rails"),
          {{"ADDRESS", "address"}, {"STATE", "state"}, {"MODE", "mode"}, {"RDMA", "rdma"}}) +
      list_section("Peers", status.at("peers"),
                   {{"ADDRESSES", "addresses"},
                    {"NODE", "node_id"},
                    {"STATE", "state"},
                    {"REDUNDANCY", "redundancy"},
                    {"LAST-ERROR", "last_error"}}) +
      list_section("Links", links, columns);
  if (const auto& down = status.at("links_down"); !down.empty())
    text += list_section("Links that are down", down,
                         {{"ID", "id"},
                          {"RAIL", "local_rail"},
                          {"PEER", "peer"},
                          {"TRANSPORT", "transport"},
                          {"LAST-DOWN", "last_down_reason"},
                          {"WHY-STILL-DOWN", "last_error"}});
  return text;
}

} // namespace rdsd::cli
