#include "integration/bench/report/report.hpp"

#include <nlohmann/json.hpp>

namespace rdsd::bench {
namespace {

using json = nlohmann::ordered_json;

json side_json(const case_result& subject, const side_result& side) {
  json shown = json::object();
  for (const auto& what : subject.of.shown) {
    const auto figure = side.figure({what.key, what.heading});
    if (!figure)
      continue;
    auto& entry = shown[what.key];
    entry = {{"median", figure->median}, {"least", figure->least}, {"most", figure->most}};
    if (const auto ratio = subject.ratio(side, what))
      entry["ratio"] = *ratio;
  }
  json whole{{"name", side.of.name}, {"figures", shown}, {"runs", side.runs}};
  if (!side.excuse.empty())
    whole[side.failed ? "failure" : "unavailable"] = side.excuse;
  return whole;
}

json case_json(const case_result& subject) {
  json whole{{"name", subject.of.name},
             {"title", subject.of.title},
             {"baseline", subject.of.baseline.empty() ? json{} : json(subject.of.baseline)},
             {"sides", json::array()},
             {"targets", json::array()}};
  for (const auto& side : subject.sides)
    whole["sides"].push_back(side_json(subject, side));
  for (const auto& goal : subject.of.targets)
    if (const auto outcome = subject.judge(goal))
      whole["targets"].push_back({{"figure", goal.of.key},
                                  {"target", target_text(subject, goal)},
                                  {"value", outcome->value},
                                  {"met", outcome->is_met}});
  return whole;
}

} // namespace

std::string json_of(const results& all) {
  json whole{{"machine", all.machine},
             {"runs", all.runs},
             {"seconds", all.seconds_per_run},
             {"steal_percent", all.stolen_percent},
             {"cases", json::array()}};
  for (const auto& each : all.cases)
    whole["cases"].push_back(case_json(each));
  return whole.dump(2, ' ', false, json::error_handler_t::replace) + '\n';
}

} // namespace rdsd::bench
