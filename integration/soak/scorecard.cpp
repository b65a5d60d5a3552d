#include "integration/soak/scorecard.hpp"

#include "integration/bench/percentile.hpp"

#include <fmt/core.h>

#include <iostream>

namespace rdsd::soak {

void scorecard::forbid(std::string what, std::uint64_t count) {
  rows_.push_back({std::move(what), count_text(count), "0", count == 0 ? "met" : "BROKEN"});
  is_broken_ = is_broken_ || count != 0;
}

void scorecard::at_least(std::string what, double value, double bound) {
  judge(std::move(what), value, "at least " + figure_text(bound), value >= bound);
}

void scorecard::at_most(std::string what, double value, double bound) {
  judge(std::move(what), value, "at most " + figure_text(bound), value <= bound);
}

void scorecard::fail(std::string what) {
  rows_.push_back({std::move(what), "", "", "FAILED"});
  is_broken_ = true;
}

int scorecard::exit_status() const {
  if (is_broken_)
    return 1;
  return has_missed_ ? 3 : 0;
}

void scorecard::judge(std::string what, double value, std::string target, bool is_met) {
  rows_.push_back(
      {std::move(what), figure_text(value), std::move(target), is_met ? "met" : "MISSED"});
  has_missed_ = has_missed_ || !is_met;
}

std::string figure_text(double value) {
  if (value < 0)
    return '-' + figure_text(-value);
  if (value < 100 && value != std::floor(value))
    return bench::number_text(value);
  auto text = fmt::format("{:.0f}", value);
  for (auto place = text.size(); place > 3;)
    text.insert(place -= 3, 1, ',');
  return text;
}

double median_of(std::vector<double> values) {
  return bench::percentile(values, 0.5);
}

void print_section(std::string_view heading, std::string_view text, const bench::table& rows) {
  std::cout << fmt::format("\n### {}\n\n{}\n\n{}", heading, text, bench::as_markdown(rows))
            << std::flush;
}

void print_progress(std::string_view text) {
  std::cerr << fmt::format("rdsd-soak: {}\n", text);
}

} // namespace rdsd::soak
