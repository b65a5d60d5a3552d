#include "cli/rdsctl/top/layout.hpp"

#include "cli/common/terminal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace rdsd::cli::top {
namespace {

constexpr std::size_t gap = 2;
/// So that columns keep their places while their numbers change.
constexpr std::size_t least_number_width = 5;
/// A blank one, and the heading.
constexpr std::size_t lines_before_rows = 2;

/// Each byte of it takes one column, whatever the locale.
std::string one_byte_wide(std::string_view text) {
  auto plain = escaped(text);
  std::ranges::replace_if(plain, [](unsigned char each) { return each > '~'; }, '?');
  return plain;
}

/// Tables get a row each in turn.
std::vector<std::size_t> share_rows(const std::vector<table>& tables, std::size_t lines) {
  std::vector<std::size_t> shares(tables.size());
  for (bool more = true; more;) {
    more = false;
    for (std::size_t i = 0; i < tables.size(); ++i) {
      const auto cost = shares[i] == 0 ? lines_before_rows + 1 : 1;
      if (shares[i] < tables[i].rows.size() && cost <= lines) {
        lines -= cost;
        ++shares[i];
        more = true;
      }
    }
  }
  return shares;
}

/// A column that is left out has width 0.
std::vector<std::size_t> choose_widths(const std::vector<table_column>& columns,
                                       const std::vector<table::row>& rows, std::size_t room) {
  std::vector<std::size_t> widths(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    widths[i] = columns[i].is_number ? least_number_width : 0;
    for (const auto& row : rows)
      widths[i] = std::max(widths[i], row.cells[i].size());
    widths[i] += gap;
  }
  if (std::all_of(rows.begin() + 1, rows.end(),
                  [](const auto& row) { return row.cells.back().empty(); }))
    widths.back() = 0;
  else // A remark is worth having even if it is cut.
    widths.back() = std::min<std::size_t>(widths.back(), 20);
  while (std::accumulate(widths.begin(), widths.end(), std::size_t{0}) - gap > room) {
    std::size_t least = 0;
    for (std::size_t i = 1; i < columns.size(); ++i)
      least = widths[i] != 0 && columns[i].rank > columns[least].rank ? i : least;
    if (columns[least].rank == 0)
      break;
    widths[least] = 0;
  }
  return widths;
}

void add_table(std::vector<line>& lines, const table& content, std::size_t shown,
               std::size_t room) {
  const auto& columns = content.columns;
  std::vector<table::row> rows(1);
  for (const auto& each : columns)
    rows[0].cells.push_back(each.heading);
  if (shown < content.rows.size())
    rows[0].cells[0] += fmt::format(" ({} of {})", shown, content.rows.size());
  for (std::size_t i = 0; i < shown; ++i)
    for (auto& cell : rows.emplace_back(content.rows[i]).cells)
      cell = one_byte_wide(cell);
  const auto widths = choose_widths(columns, rows, room);
  lines.emplace_back();
  for (const auto& row : rows) {
    std::string text;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (widths[i] == 0)
        continue;
      const auto& cell = row.cells[i];
      const auto width = widths[i] - gap;
      // A line that is cut must not end in a part of a number.
      if (columns[i].is_number && text.size() + width > room)
        break;
      const std::string padding(width - std::min(width, cell.size()), ' ');
      text.append(columns[i].is_number ? padding + cell : cell + padding).append(gap, ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1);
    const auto style = row.is_trouble ? emphasis::trouble : emphasis::none;
    lines.push_back({std::move(text), &row == rows.data() ? emphasis::heading : style});
  }
}

} // namespace

std::vector<line> fit(const frame& content, window room) {
  auto lines = content.summary;
  lines.resize(std::min(lines.size(), room.rows));
  for (auto& each : lines)
    each.text = one_byte_wide(each.text);
  const auto shares = share_rows(content.tables, room.rows - lines.size());
  for (std::size_t i = 0; i < shares.size(); ++i)
    if (shares[i] != 0)
      add_table(lines, content.tables[i], shares[i], room.columns);
  for (auto& each : lines) {
    if (each.text.size() > room.columns) {
      each.text.resize(room.columns);
      if (!each.text.empty())
        each.text.back() = '>';
    }
  }
  return lines;
}

} // namespace rdsd::cli::top
