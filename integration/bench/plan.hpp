#pragma once

#include "integration/bench/cases.hpp"

namespace rdsd::bench {

/// The command line is wrong, which means exit status 2.
struct usage_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// What the command line asks for.
struct plan {
  /// Only those chosen, each with only the chosen sides.
  std::vector<bench_case> cases = all_cases();
  double seconds_per_run = 0.6;
  int runs = 5;
  /// Each is empty unless it is wanted.
  std::string json_path;
  std::string chart_path;
  std::string page_path;
};

/// Empty if only help was asked for, which it prints.
std::optional<plan> parse_plan(int argc, char** argv);

} // namespace rdsd::bench
