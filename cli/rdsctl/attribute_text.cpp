#include "cli/rdsctl/attribute_text.hpp"

#include "cli/common/terminal.hpp"
#include "cli/rdsctl/table.hpp"

#include <algorithm>
#include <cctype>

namespace rdsd::cli {
namespace {

bool is_list_of_rows(const json& value) {
  return value.is_array() && !value.empty() &&
         std::all_of(value.begin(), value.end(), [](const json& row) { return row.is_object(); });
}

std::string value_text(const json& value) {
  if (!value.is_array())
    return value.is_boolean() ? value.dump() : scalar_text(value);
  std::string list;
  for (const auto& each : value)
    list.append(list.empty() ? "" : ",").append(value_text(each));
  return list;
}

void add_leaves(std::vector<table_row>& rows, const std::string& name, const json& value) {
  if (!value.is_object()) {
    rows.push_back({name, value_text(value)});
    return;
  }
  for (auto field = value.begin(); field != value.end(); ++field)
    add_leaves(rows, name.empty() ? field.key() : name + "/" + field.key(), *field);
}

/// Most rows have too many fields for a line. A single one is shown with all.
std::vector<std::string> columns_for(const json& row) {
  if (row.contains("redundancy"))
    return {"addresses",          "state",  "redundancy", "datagrams_sent",
            "datagrams_received", "resets", "last_error"};
  if (row.contains("local_rail"))
    return {"id",    "local_rail", "peer",           "transport",
            "state", "mode",       "datagrams_sent", "datagrams_received",
            "resets"};
  if (row.contains("weight"))
    return {"name",
            "tos",
            "weight",
            "priority",
            "rate_bits_per_second",
            "sockets",
            "datagrams_sent",
            "datagrams_received"};
  if (row.contains("members"))
    return {"name",          "number",           "datagrams_delivered",
            "sends_refused", "arrivals_refused", "members"};
  std::vector<std::string> keys;
  for (auto field = row.begin(); field != row.end(); ++field)
    if (!field->is_object())
      keys.push_back(field.key());
  return keys;
}

std::vector<table_row> rows_table(const json& list) {
  const auto keys = columns_for(list.front());
  std::vector<table_row> rows{keys};
  for (auto& heading : rows.front())
    for (char& each : heading)
      each = each == '_' ? '-' : static_cast<char>(std::toupper(static_cast<unsigned char>(each)));
  for (const auto& row : list) {
    auto& cells = rows.emplace_back();
    for (const auto& key : keys)
      cells.push_back(value_text(row.value(key, json{})));
  }
  return rows;
}

} // namespace

std::string attributes_text(const json& items, bool is_bare) {
  std::string text;
  std::vector<table_row> singles;
  for (const auto& each : items) {
    const auto name = cell(each, "name");
    const auto& value = each.at("value");
    std::vector<table_row> rows;
    if (is_list_of_rows(value)) {
      rows = rows_table(value);
    } else if (value.is_object()) {
      add_leaves(rows, "", value);
    } else if (is_bare) {
      for (const auto& part : value) // A single value is iterated as a list of itself.
        text += escaped(value_text(part)) + '\n';
      continue;
    } else {
      singles.push_back({name, value_text(value)});
      continue;
    }
    text += (text.empty() ? "" : "\n") + escaped(name) + '\n' + format_table(std::move(rows));
  }
  return text + (text.empty() || singles.empty() ? "" : "\n") + format_table(std::move(singles));
}

std::string cleared_text(const json& items) {
  std::vector<table_row> rows;
  std::uint64_t cleared = 0;
  for (const auto& each : items) {
    const auto& value = each.at("value");
    if (value.is_null()) // A kind of error that has not happened.
      continue;
    ++cleared;
    auto count = value.is_array() ? json(value.size()) : value;
    if (value.is_object()) // A first error, or a histogram.
      count = value.value(value.contains("total") ? "total" : "count", json{});
    if (count != 0 && !count.is_null())
      rows.push_back({cell(each, "name"), value_text(count)});
  }
  return format_table(std::move(rows)) + "cleared " + count_text(cleared, "counter") + '\n';
}

} // namespace rdsd::cli
