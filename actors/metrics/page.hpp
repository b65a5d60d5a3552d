#pragma once

#include "actors/metrics/series_book.hpp"
#include "actors/status/node_snapshot.hpp"

#include <chrono>
#include <optional>
#include <string>

namespace rdsd::metrics {

struct process_facts {
  std::string version;
  std::chrono::system_clock::time_point started;
  /// Empty if they cannot be counted.
  std::optional<std::uint64_t> open_descriptors;
  std::uint64_t descriptor_limit = 0;
};

/// What /metrics says. `book` has been updated with the snapshot's status.
std::string write_page(const node_snapshot& node, const series_book& book,
                       const process_facts& process);

} // namespace rdsd::metrics
