#pragma once

#include "integration/bench/cases.hpp"

namespace rdsd::bench {

/// One figure over all runs.
struct spread {
  double median = 0;
  double least = 0;
  double most = 0;
};

struct side_result {
  side of;
  std::vector<figures> runs;
  /// Why it has no runs: it is unavailable, or one of them failed.
  std::string excuse;
  bool failed = false;

  /// In the unit that `what` is shown in. Empty if that was not measured.
  std::optional<spread> figure(const metric& what) const;
};

/// How rdsd did against a target.
struct verdict {
  /// The ratio to the baseline, or the figure itself.
  double value = 0;
  bool is_met = false;
};

struct case_result {
  bench_case of;
  std::vector<side_result> sides;

  /// Null if that side was not chosen.
  const side_result* find(std::string_view name) const;
  /// Of the medians. Empty unless both that side and the baseline have the figure.
  std::optional<double> ratio(const side_result& side, const metric& what) const;
  /// Empty if a side that it needs is missing.
  std::optional<verdict> judge(const target& goal) const;
};

struct results {
  /// The hardware and the releases, in words.
  std::string machine;
  int runs = 0;
  double seconds_per_run = 0;
  std::vector<case_result> cases;
  /// Of the processors' time during the whole run.
  double stolen_percent = 0;

  /// One sentence on the machine, and one on the runs.
  std::string preamble() const;
  /// One sentence on `stolen_percent`.
  std::string steal_note() const;
};

/// To three significant digits, or as a whole number if it has more.
std::string number_text(double value);
/// Such as "at least 3x".
std::string target_text(const case_result& subject, const target& goal);

} // namespace rdsd::bench
