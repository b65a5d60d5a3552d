#include "integration/bench/report/report.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rdsd::bench {
namespace {

constexpr std::string_view absent = "-";

std::string verdict_text(const verdict& outcome) {
  return outcome.is_met ? "met" : "MISSED";
}

/// Ranges would make a table of many figures too wide.
std::string figure_text(const std::optional<spread>& figure, bool with_range) {
  if (!figure)
    return std::string{absent};
  if (!with_range || figure->least == figure->most)
    return number_text(figure->median);
  return fmt::format("{} ({} to {})", number_text(figure->median), number_text(figure->least),
                     number_text(figure->most));
}

/// Such as " (at least 3x: met)", if rdsd has a target there.
std::string target_note(const case_result& subject, const side_result& side, const metric& what) {
  for (const auto& goal : subject.of.targets)
    if (const auto outcome = subject.judge(goal);
        outcome && side.of.name == "rdsd" && std::string_view{goal.of.key} == what.key)
      return fmt::format(" ({}: {})", target_text(subject, goal), verdict_text(*outcome));
  return "";
}

std::size_t width_of(std::string_view utf8) {
  return static_cast<std::size_t>(
      std::ranges::count_if(utf8, [](char each) { return (each & 0xc0) != 0x80; }));
}

} // namespace

table table_of(const case_result& subject) {
  table rows{{""}};
  for (const auto& side : subject.sides)
    rows.push_back({fmt::format("{}{}{}", side.of.label, side.excuse.empty() ? "" : ": ",
                                side.failed ? "FAILED" : side.excuse)});
  const auto add_column = [&](std::string heading, const auto& cell_of) {
    rows[0].push_back(std::move(heading));
    for (std::size_t i = 0; i < subject.sides.size(); ++i)
      rows[i + 1].push_back(cell_of(subject.sides[i]));
  };
  for (const auto& what : subject.of.shown) {
    const bool is_compared = what.has_ratio && subject.find(subject.of.baseline) != nullptr;
    const bool with_range =
        what.has_ratio || (subject.of.baseline.empty() && !subject.of.work.counted);
    add_column(what.heading, [&](const side_result& side) {
      return figure_text(side.figure(what), with_range) +
             (is_compared ? "" : target_note(subject, side, what));
    });
    if (is_compared)
      add_column("ratio", [&](const side_result& side) {
        const auto ratio = subject.ratio(side, what);
        return ratio ? number_text(*ratio) + target_note(subject, side, what) : std::string{absent};
      });
  }
  return rows;
}

table targets_of(const results& all) {
  table rows{{"Case", "Figure", "rdsd", "Compared with", "Ratio", "Target", ""}};
  for (const auto& subject : all.cases) {
    for (const auto& goal : subject.of.targets) {
      const auto outcome = subject.judge(goal);
      if (!outcome)
        continue;
      const auto median_of = [&](const side_result* side) {
        return figure_text(side->figure(goal.of), false);
      };
      const auto* baseline = subject.find(subject.of.baseline);
      rows.push_back(
          {std::string{subject.of.title}, goal.of.heading, median_of(subject.find("rdsd")),
           baseline != nullptr ? fmt::format("{} ({})", median_of(baseline), baseline->of.label)
                               : "",
           baseline != nullptr ? number_text(outcome->value) : "", target_text(subject, goal),
           verdict_text(*outcome)});
    }
  }
  return rows;
}

std::string as_text(const table& rows) {
  std::vector<std::size_t> widths(rows.at(0).size());
  for (const auto& row : rows)
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], width_of(row[i]));
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      text += "  " + row[i] + std::string(widths[i] - width_of(row[i]), ' ');
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string as_markdown(const table& rows) {
  std::string text;
  for (const auto& row : rows) {
    text += fmt::format("| {} |\n", fmt::join(row, " | "));
    if (&row == &rows.front())
      text +=
          fmt::format("|{}|\n", fmt::join(std::vector<std::string_view>(row.size(), "---"), "|"));
  }
  return text;
}

std::string with_tables(std::string page, const results& all) {
  constexpr std::string_view first_mark = "<!-- The benchmark writes from here -->\n";
  constexpr std::string_view last_mark = "<!-- to here. -->\n";
  const auto first = page.find(first_mark);
  const auto last = page.find(last_mark, first);
  if (last == std::string::npos)
    throw std::runtime_error{"the page lacks the two marks between which the tables go"};
  constexpr std::string_view chart = "![The main figures below, as bars](performance.svg)";
  std::string tables =
      fmt::format("{}\n{}\n## Targets\n\n{}\n## Figures\n\n{}\n\n", first_mark,
                  all.preamble() + all.steal_note(), as_markdown(targets_of(all)), chart);
  for (const auto& each : all.cases)
    tables += fmt::format("### {} (`{}`)\n\n{}\n", each.of.title, each.of.name,
                          as_markdown(table_of(each)));
  return page.replace(first, last - first, tables);
}

} // namespace rdsd::bench
