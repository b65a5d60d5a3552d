#include "actors/status/classes_json.hpp"

#include "actors/classes/choice.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace rdsd {

void add_up_classes(node_status& status, const class_table& table,
                    const std::vector<loop_status>& loops) {
  if (table.is_empty())
    return;
  for (auto& rule : table.all()) {
    auto& added = status.classes.emplace_back(class_status{std::move(rule)});
    for (const auto& loop : loops)
      for (std::size_t i = 0; i < added.counts.size(); ++i)
        added.counts[i] += loop.counters->of_class(added.rule.tos)[static_cast<class_counter>(i)];
  }
  const auto entry_of = [&status](const class_rule& rule) -> class_status& {
    return *std::ranges::find(status.classes, rule.tos,
                              [](const class_status& each) { return each.rule.tos; });
  };
  for (auto& socket : status.sockets) {
    const auto& rule = class_for_user(table, socket.chosen_class, socket.user);
    socket.class_name = rule.name;
    ++entry_of(rule).sockets;
  }
  for (const auto& connection : status.connections) {
    auto& entry = entry_of(table.of(connection.key.traffic_class));
    ++entry.connections;
    entry.backlog += connection.backlog;
  }
}

nlohmann::ordered_json classes_as_json(const std::vector<class_status>& classes) {
  using document = nlohmann::ordered_json;
  auto list = document::array();
  for (const auto& [rule, counts, sockets, connections, backlog] : classes) {
    auto& fields = list.emplace_back(document::object());
    fields["name"] = rule.name;
    fields["tos"] = rule.tos;
    fields["weight"] = rule.weight;
    fields["priority"] = rule.is_priority;
    fields["reserved_bytes"] = rule.reserved_bytes;
    fields["rate_bits_per_second"] =
        rule.bits_per_second == 0 ? document{} : document(rule.bits_per_second);
    fields["dscp"] = rule.dscp;
    fields["restricted"] = rule.is_restricted();
    fields["sockets"] = sockets;
    fields["connections"] = connections;
    fields["unacknowledged_datagrams"] = backlog.unacknowledged_datagrams;
    fields["waiting_datagrams"] = backlog.waiting_datagrams;
    fields["oldest_unacknowledged_us"] =
        backlog.oldest_unacknowledged / std::chrono::microseconds{1};
    for (std::size_t i = 0; i < counts.size(); ++i)
      fields[std::string{class_counter_names[i]}] = counts[i];
  }
  return list;
}

} // namespace rdsd
