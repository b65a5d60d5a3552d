#include "integration/bench/measure.hpp"
#include "integration/bench/plan.hpp"
#include "integration/bench/report/report.hpp"
#include "integration/bench/trials/meters.hpp"
#include "integration/harness/verdict.hpp"

#include <fmt/core.h>
#include <zmq.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <thread>

namespace rdsd::bench {
namespace {

std::string describe_machine() {
  auto text = fmt::format("{}, {}, ZeroMQ {}.{}.{}", describe_processors(), COMPILER_RELEASE,
                          ZMQ_VERSION_MAJOR, ZMQ_VERSION_MINOR, ZMQ_VERSION_PATCH);
#ifdef NNG_RELEASE
  text += ", nng " NNG_RELEASE;
#endif
  if (const auto release = ucx_release(); !release.empty())
    text += ", UCX " + release;
  return text;
}

/// So that a long run does not end in a file that cannot be written.
void check_outputs(const plan& chosen) {
  if (!chosen.page_path.empty())
    with_tables(harness::read_file(chosen.page_path), {});
  for (const auto& path : {chosen.json_path, chosen.chart_path, chosen.page_path})
    if (!path.empty() && !std::ofstream{path, std::ios::app})
      throw std::runtime_error{system_failure("cannot write " + path).text};
}

void write_outputs(const plan& chosen, const results& all) {
  if (!chosen.json_path.empty())
    harness::write_file(chosen.json_path, json_of(all));
  if (!chosen.chart_path.empty())
    harness::write_file(chosen.chart_path, chart_of(all));
  if (!chosen.page_path.empty())
    harness::write_file(chosen.page_path, with_tables(harness::read_file(chosen.page_path), all));
}

/// Returns whether every run went well. A missed target is no failure.
bool carry_out(const plan& chosen) {
  check_outputs(chosen);
  results all{describe_machine(), chosen.runs, chosen.seconds_per_run};
  std::cout << all.preamble() << std::flush;
  const auto began = std::chrono::steady_clock::now();
  const double stolen_before = stolen_seconds();
  bool went_well = true;
  for (const auto& each : chosen.cases) {
    std::cout << fmt::format("\n{} (--case {})\n", each.title, each.name) << std::flush;
    const auto& measured =
        all.cases.emplace_back(measure(each, chosen.runs, seconds{chosen.seconds_per_run}));
    std::cout << as_text(table_of(measured));
    if (each.work.counted && !system_call_meter::is_available())
      std::cout << "  Counting system calls takes root, and tracefs at /sys/kernel/tracing.\n";
    went_well = went_well && std::ranges::none_of(measured.sides, &side_result::failed);
  }
  if (const auto targets = targets_of(all); all.cases.size() > 1 && targets.size() > 1)
    std::cout << "\nTargets\n" << as_text(targets);
  const seconds took = std::chrono::steady_clock::now() - began;
  all.stolen_percent = 100 * (stolen_seconds() - stolen_before) /
                       (took.count() * std::thread::hardware_concurrency());
  std::cout << '\n' << all.steal_note();
  write_outputs(chosen, all);
  return went_well;
}

} // namespace
} // namespace rdsd::bench

int main(int argc, char** argv) {
  using namespace rdsd::bench;
  try {
    const auto chosen = parse_plan(argc, argv);
    return !chosen || carry_out(*chosen) ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << "rdsd-bench: " << error.what() << '\n';
    return dynamic_cast<const usage_error*>(&error) != nullptr ? 2 : 1;
  }
}
