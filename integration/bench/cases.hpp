#pragma once

#include "integration/bench/trials/trials.hpp"

/// What the benchmark runs, and the targets that rdsd is held to.
namespace rdsd::bench {

/// One system, used in one way.
struct side {
  std::string_view name;
  /// For readers of the tables.
  std::string_view label;
  trial* run = nullptr;
  setup how;
};

enum class relation : std::uint8_t { at_least, at_most, under };

/// For the side "rdsd": its ratio to the case's baseline, or without one its figure as shown.
struct target {
  metric of;
  relation must_be;
  double bound;
};

struct bench_case {
  std::string_view name;
  std::string_view title;
  workload work;
  /// The first is "rdsd".
  std::vector<side> sides;
  std::vector<metric> shown;
  /// The side that ratios refer to, if any.
  std::string_view baseline;
  std::vector<target> targets;
  /// How many times as long as the others it is measured.
  double length = 1;
};

std::vector<bench_case> all_cases();

} // namespace rdsd::bench
