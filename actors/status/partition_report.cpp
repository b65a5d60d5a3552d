#include "actors/status/partition_report.hpp"

#include <nlohmann/json.hpp>

namespace rdsd {

void keep_granted(std::vector<partition_status>& partitions, const credentials& viewer) {
  for (auto& each : partitions)
    each.rule.grants = {{partition_grant::holder::user, std::to_string(viewer.user), viewer.user,
                         each.rule.level_of(viewer)}};
  std::erase_if(partitions, [](const partition_status& each) {
    return each.rule.grants.front().level == member_level::none;
  });
}

nlohmann::ordered_json describe_partitions(const std::vector<partition_status>& partitions) {
  auto list = nlohmann::ordered_json::array();
  for (const auto& [rule, sockets, counts] : partitions) {
    auto members = nlohmann::ordered_json::array();
    for (const auto& each : rule.grants)
      members.push_back(to_string(each));
    nlohmann::ordered_json fields{{"name", rule.name}, {"number", rule.number}};
    fields["members"] = std::move(members);
    fields["full_sockets"] = sockets[static_cast<std::size_t>(member_level::full)];
    fields["limited_sockets"] = sockets[static_cast<std::size_t>(member_level::limited)];
    fields["withdrawn_sockets"] = sockets[static_cast<std::size_t>(member_level::none)];
    for (std::size_t i = 0; i < counts.size(); ++i)
      fields[std::string{partition_counters[i].name}] = counts[i];
    list.push_back(std::move(fields));
  }
  return list;
}

} // namespace rdsd
