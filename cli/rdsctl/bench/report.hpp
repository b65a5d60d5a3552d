#pragma once

#include "cli/rdsctl/bench/measure.hpp"

namespace rdsd::cli::bench {

/// What was measured.
struct path {
  rds::endpoint from;
  rds::endpoint to;
  /// That of the links between the two nodes, or "local" within one.
  std::string transport;
};

/// Asks the daemon for the transport.
path path_between(const rds::endpoint& from, const rds::endpoint& to);

/// The columns have fixed widths, so that each row can be shown as soon as it is measured.
std::string table_heading(const path& measured);
std::string table_line(const measurement& result);

std::string json_of(const path& measured, const std::vector<measurement>& results);

} // namespace rdsd::cli::bench
