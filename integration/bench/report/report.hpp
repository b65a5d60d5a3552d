#pragma once

#include "integration/bench/report/results.hpp"

/// The forms that results are given in.
namespace rdsd::bench {

/// Rows of cells, the first of which holds the headings.
using table = std::vector<std::vector<std::string>>;

/// A row per side, with each target beside its ratio.
table table_of(const case_result& subject);
/// A row per target that could be judged.
table targets_of(const results& all);

std::string as_text(const table& rows);
std::string as_markdown(const table& rows);

std::string json_of(const results& all);

/// An SVG image with a panel of bars for each case that has a baseline.
std::string chart_of(const results& all);

/// `page`, with the tables in place of what lies between its two marks. Throws if it lacks them.
std::string with_tables(std::string page, const results& all);

} // namespace rdsd::bench
