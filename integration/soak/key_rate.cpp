#include "integration/bench/measure.hpp"
#include "integration/soak/parts.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace rdsd::soak {

void run_key_rate(const plan& chosen, scorecard& score) {
  print_progress("key-rate");
  auto cases = bench::all_cases();
  auto& subject = *std::ranges::find(cases, "64B-key", &bench::bench_case::name);
  for (auto& side : subject.sides)
    std::ranges::copy(chosen.daemon_flags, std::back_inserter(side.how.daemon_flags));
  const auto measured = bench::measure(subject, chosen.runs, chosen.run_time);
  for (const auto& side : measured.sides)
    if (!side.excuse.empty())
      throw std::runtime_error{side.excuse};
  print_section(subject.title,
                fmt::format("Medians (least to most) of {} x {} s. ZeroMQ does not encrypt.",
                            chosen.runs, chosen.run_time.count()),
                bench::table_of(measured));
  const auto& goal = subject.targets.at(0);
  score.at_least("The 64 B rate with a key, as a multiple of plain ZeroMQ's",
                 measured.judge(goal).value().value, goal.bound);
}

} // namespace rdsd::soak
