#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace rdsd::soak {

using clock = std::chrono::steady_clock;
using seconds = std::chrono::duration<double>;

/// The command line is wrong, which means exit status 2.
struct usage_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// What the command line asks for.
struct plan {
  /// So many of the endurance part's nodes are never restarted.
  static constexpr std::size_t steady_nodes = 2;
  static constexpr std::size_t most_nodes = 64;
  /// The larger hub has so many times the peers and sockets of the smaller.
  static constexpr std::size_t size_step = 10;

  /// Empty for all.
  std::vector<std::string> parts;
  std::vector<std::string> daemon_flags;
  bool with_key = true;

  seconds duration{600};
  std::size_t nodes = 8;
  std::uint64_t seed = 0;
  bool sabotage = false;

  std::size_t peers = 1000;
  std::size_t sockets = 10'000;
  /// Twice the daemons' default interval between probes.
  seconds idle_time{20};

  int runs = 9;
  seconds run_time{0.6};

  bool includes(std::string_view part) const;
};

/// Empty if only help was asked for, which it prints.
std::optional<plan> parse_plan(int argc, char** argv);

} // namespace rdsd::soak
