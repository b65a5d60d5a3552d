#pragma once

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <vector>

namespace rdsd::bench {

/// The least of the values that `fraction` of them do not exceed. It reorders them.
inline double percentile(std::vector<double>& values, double fraction) {
  if (values.empty())
    throw std::runtime_error{"nothing was measured"};
  const auto rank = std::ceil(fraction * static_cast<double>(values.size()));
  const auto chosen = values.begin() + std::max<std::ptrdiff_t>(std::lround(rank) - 1, 0);
  std::ranges::nth_element(values, chosen);
  return *chosen;
}

} // namespace rdsd::bench
