#pragma once

#include "integration/bench/report/report.hpp"

namespace rdsd::soak {

/// The figures of a run, each beside its target.
class scorecard {
public:
  /// A count of things that must never happen, on any machine.
  void forbid(std::string what, std::uint64_t count);
  void at_least(std::string what, double value, double bound);
  void at_most(std::string what, double value, double bound);
  /// A part could not be carried to its end.
  void fail(std::string what);

  const bench::table& rows() const { return rows_; }
  /// 1 if anything failed or was forbidden, else 3 if a figure missed its target, else 0.
  int exit_status() const;

private:
  void judge(std::string what, double value, std::string target, bool is_met);

  bench::table rows_{{"Figure", "Measured", "Target", ""}};
  bool is_broken_ = false;
  bool has_missed_ = false;
};

/// To three significant digits, or as a whole number with commas between its thousands.
std::string figure_text(double value);
inline std::string count_text(std::uint64_t count) {
  return figure_text(static_cast<double>(count));
}

double median_of(std::vector<double> values);

/// Writes a heading, a paragraph and a table to standard output.
void print_section(std::string_view heading, std::string_view text, const bench::table& rows);
/// Writes a line to standard error.
void print_progress(std::string_view text);

} // namespace rdsd::soak
