#include "integration/bench/measure.hpp"

#include "integration/harness/verdict.hpp"

#include <fmt/core.h>

#include <iostream>

namespace rdsd::bench {
namespace {

void run_once(side_result& side, std::string_view case_name, const workload& work) try {
  const auto failures = harness::recorded_failures();
  side.runs.push_back(side.of.run(work, side.of.how));
  if (harness::recorded_failures() != failures)
    throw std::runtime_error{"a check failed during the run or after it"};
} catch (const unavailable& reason) {
  side.excuse = reason.what();
} catch (const std::exception& error) {
  std::cerr << fmt::format("rdsd-bench: {}, {}: {}\n", case_name, side.of.name, error.what());
  side = {side.of, {}, error.what(), true};
}

} // namespace

case_result measure(const bench_case& subject, int runs, seconds per_run) {
  workload work = subject.work;
  work.duration = per_run * subject.length;
  case_result measured{subject};
  for (const auto& each : subject.sides)
    measured.sides.push_back({each});
  const std::size_t count = measured.sides.size();
  for (std::size_t run = 0; std::cmp_less(run, runs); ++run)
    for (std::size_t turn = 0; turn < count; ++turn)
      if (auto& side = measured.sides[(run + turn) % count]; side.excuse.empty())
        run_once(side, subject.name, work);
  return measured;
}

} // namespace rdsd::bench
