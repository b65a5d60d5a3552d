#include "integration/bench/report/results.hpp"

#include "integration/bench/percentile.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace rdsd::bench {

std::optional<spread> side_result::figure(const metric& what) const {
  std::vector<double> values;
  for (const auto& run : runs)
    if (const auto found = run.find(what.key); found != run.end())
      values.push_back(found->second / what.divisor);
  if (values.empty())
    return std::nullopt;
  return spread{percentile(values, 0.5), std::ranges::min(values), std::ranges::max(values)};
}

const side_result* case_result::find(std::string_view name) const {
  const auto found =
      std::ranges::find(sides, name, [](const side_result& each) { return each.of.name; });
  return found != sides.end() ? &*found : nullptr;
}

std::optional<double> case_result::ratio(const side_result& side, const metric& what) const {
  const auto* baseline = find(of.baseline);
  const auto ours = side.figure(what);
  const auto theirs = baseline != nullptr ? baseline->figure(what) : std::nullopt;
  if (!ours || !theirs)
    return std::nullopt;
  return ours->median / theirs->median;
}

std::optional<verdict> case_result::judge(const target& goal) const {
  const auto* ours = find("rdsd");
  const auto figure = ours != nullptr ? ours->figure(goal.of) : std::nullopt;
  if (!figure)
    return std::nullopt;
  const auto value = of.baseline.empty() ? figure->median : ratio(*ours, goal.of);
  if (!value)
    return std::nullopt;
  if (goal.must_be == relation::at_least)
    return verdict{*value, *value >= goal.bound};
  return verdict{*value,
                 goal.must_be == relation::at_most ? *value <= goal.bound : *value < goal.bound};
}

std::string results::preamble() const {
  constexpr int fewest_runs_for_targets = 5;
  return fmt::format("{}.\nMedians (least to most) of {} x {} s{}.\n", machine, runs,
                     seconds_per_run,
                     runs < fewest_runs_for_targets ? ", too few runs to settle a target" : "");
}

std::string results::steal_note() const {
  return fmt::format("Steal time was {:.1f}% of the CPUs' time.\n", stolen_percent);
}

std::string number_text(double value) {
  constexpr int most_decimals = 9;
  if (!(value > 0) || !std::isfinite(value))
    return fmt::format("{}", value);
  const int decimals = 2 - static_cast<int>(std::floor(std::log10(value)));
  return fmt::format("{:.{}f}", value, std::clamp(decimals, 0, most_decimals));
}

std::string target_text(const case_result& subject, const target& goal) {
  constexpr std::array words{"at least", "at most", "under"};
  return fmt::format("{} {}{}", words.at(static_cast<std::size_t>(goal.must_be)), goal.bound,
                     subject.of.baseline.empty() ? "" : "x");
}

} // namespace rdsd::bench
