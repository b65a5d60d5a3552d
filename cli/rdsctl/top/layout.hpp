#pragma once

#include <cstdint>
#include <string>
#include <vector>

/// Fitting lines and tables into a window.
namespace rdsd::cli::top {

enum class emphasis : std::uint8_t { none, heading, trouble };

struct line {
  /// Once fitted, it is printable ASCII.
  std::string text;
  emphasis style = emphasis::none;
};

struct table_column {
  std::string heading;
  /// Where the window is narrow, columns go from the highest rank down. Those of rank 0 stay.
  int rank = 0;
  bool is_number = true;
};

struct table {
  struct row {
    std::vector<std::string> cells;
    bool is_trouble = false;
  };

  /// The last is a remark, which takes what room is left.
  std::vector<table_column> columns;
  /// Where the window is low, the last ones go.
  std::vector<row> rows;
};

struct frame {
  std::vector<line> summary;
  std::vector<table> tables;
};

struct window {
  std::size_t columns = SIZE_MAX;
  std::size_t rows = SIZE_MAX;
};

std::vector<line> fit(const frame& content, window room = {});

} // namespace rdsd::cli::top
