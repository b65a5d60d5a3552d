#pragma once

#include <string>
#include <vector>

namespace rdsd::cli {

using table_row = std::vector<std::string>;

/// Indented lines with aligned columns. Cells are escaped, and an empty one shows as "-".
std::string format_table(std::vector<table_row> rows);

} // namespace rdsd::cli
