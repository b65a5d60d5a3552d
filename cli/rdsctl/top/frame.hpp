#pragma once

#include "cli/rdsctl/node_view.hpp"
#include "cli/rdsctl/top/layout.hpp"

#include <chrono>
#include <string>

namespace rdsd::cli::top {

struct sample {
  node_view node;
  std::chrono::steady_clock::time_point taken;
};

/// Such as "950", "12.3k" or "1.20M".
std::string short_number(double value);

/// What to show of `now`, with the worst first. It has rates if `before` is the same daemon's.
frame compose(const sample* before, const sample& now);

} // namespace rdsd::cli::top
