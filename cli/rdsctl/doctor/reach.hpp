#pragma once

#include "cli/rdsctl/doctor/facts.hpp"

#include <rdsd/socket.hpp>

#include <chrono>
#include <string>
#include <vector>

namespace rdsd::cli::doctor {

struct named_host {
  /// What is known so far. It has an error if there are no `endpoints`.
  host_attempt attempt;
  std::vector<rds::endpoint> endpoints;
};

/// Throws `usage_error` for what is not a host's name or address.
std::vector<named_host> resolve_hosts(const std::vector<std::string>& names);

// These two try all at once, for as long as `patience`, where 0 is for ever.

/// Through the daemon.
std::vector<host_attempt> ping_hosts(const std::vector<named_host>& hosts,
                                     std::chrono::milliseconds patience);
/// To RDS's TCP port.
std::vector<host_attempt> connect_to_hosts(const std::vector<named_host>& hosts,
                                           std::chrono::milliseconds patience);

} // namespace rdsd::cli::doctor
