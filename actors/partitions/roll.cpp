#include "actors/partitions/roll.hpp"

#include "transport/journal/log.hpp"

#include <algorithm>

namespace rdsd {

result<partition_seat> partition_roll::admit(std::string_view choice, const binder& who) {
  const auto parsed = parse_partition_choice(choice);
  if (!parsed)
    return parsed.error();
  // One of the unknown groups may be fenced out.
  auto seat = who.has_all_groups || table_.groups().empty()
                  ? table_.admit(*parsed, who.ids)
                  : failure{EACCES, "the kernel does not tell which groups the process is in"};
  node_.counters.add(counter::binds_denied, seat ? 0 : 1);
  return seat;
}

void partition_roll::enrol(socket_id id, partition_seat seat, const credentials& who) {
  auto groups = who.groups;
  if (groups.size() > max_remembered_groups) {
    const auto named = table_.groups();
    const auto others = std::ranges::partition(
        groups, [&named](std::uint32_t each) { return std::ranges::binary_search(named, each); });
    groups.resize(std::max(max_remembered_groups, groups.size() - others.size()));
    std::ranges::sort(groups);
  }
  const journal::socket_admitted admitted{id, who.user, seat.partition,
                                          static_cast<std::uint16_t>(seat.is_limited)};
  journal::state_admission(admitted, groups,
                           [this](const journal::record& each) { node_.journal->add(each); });
}

standing partition_roll::standing_of(socket_id id) {
  const auto& known = node_.journal->state().sockets.at(id);
  const partition_seat seat{known.admitted.partition, known.admitted.is_limited != 0};
  auto& meters = meters_[seat.partition];
  if (!meters)
    meters = std::make_shared<std::vector<partition_meter>>(node_.commons->loops.size());
  const auto* rule = table_.find(seat.partition);
  return {seat.partition,
          table_.level_of(seat, {known.admitted.user, known.groups}),
          rule == nullptr ? "" : rule->name,
          {meters, &meters->at(node_.commons->places.of(id))}};
}

bool partition_roll::follow_settings() {
  if (table_ == node_.settings.partitions)
    return false;
  table_ = node_.settings.partitions;
  return true;
}

std::vector<partition_status> partition_roll::describe() const {
  std::vector<partition_status> all;
  all.reserve(table_.rules().size());
  for (const auto& rule : table_.rules()) {
    auto& added = all.emplace_back(partition_status{rule});
    if (const auto meters = meters_.find(rule.number); meters != meters_.end())
      for (const auto& meter : *meters->second)
        for (std::size_t i = 0; i < added.counts.size(); ++i)
          added.counts[i] += meter.counts[i].value();
  }
  return all;
}

} // namespace rdsd
