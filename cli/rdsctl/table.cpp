#include "cli/rdsctl/table.hpp"

#include "cli/common/terminal.hpp"

#include <algorithm>

namespace rdsd::cli {

std::string format_table(std::vector<table_row> rows) {
  std::vector<std::size_t> widths;
  for (auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = row[column].empty() ? "-" : escaped(row[column]);
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text;
  for (const auto& row : rows) {
    std::size_t padding = 0;
    for (std::size_t column = 0; column < row.size(); ++column) {
      text.append(padding + 2, ' ').append(row[column]);
      padding = widths[column] - row[column].size();
    }
    text += '\n';
  }
  return text;
}

} // namespace rdsd::cli
