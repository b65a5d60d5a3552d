#pragma once

#include <map>
#include <stdexcept>
#include <string>

namespace rdsd::bench {

/// What one run measured, by the keys of `metrics`.
using figures = std::map<std::string, double, std::less<>>;

/// This machine or build cannot run a side. That is reported, and is no failure.
struct unavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// One kind of figure, and how it is shown.
struct metric {
  const char* key;
  const char* heading;
  double divisor = 1;
  /// Whether the tables compare it with the case's baseline.
  bool has_ratio = false;
};

namespace metrics {

inline constexpr metric rate{"messages_per_second", "million/s", 1e6, true};
inline constexpr metric large_rate{rate.key, "thousand/s", 1e3, true};
inline constexpr metric cpu{"cpu_seconds_per_million", "CPU s/million"};
inline constexpr metric p50{"p50_us", "p50, µs", 1, true};
inline constexpr metric p99{"p99_us", "p99, µs", 1, true};
inline constexpr metric p999{"p99_9_us", "p99.9, µs", 1, true};
inline constexpr metric daemon_cpu{"daemon_cpu_percent", "daemon's CPU, % of a core"};

inline constexpr metric client_allocations{"client_allocations", "clients' allocations"};
inline constexpr metric daemon_allocations{"daemon_allocations", "daemons' allocations"};
inline constexpr metric client_calls{"client_system_calls", "clients' system calls"};
inline constexpr metric daemon_calls{"daemon_system_calls", "daemons' system calls"};
inline constexpr metric actor_messages{"actor_messages", "actor messages"};

inline constexpr metric share_error{"share_error_percent", "worst share's error, %"};
inline constexpr metric carried{"payload_bits_per_second", "payload, Mbit/s", 1e6};

inline constexpr metric resume{"resume_ms", "traffic resumes, ms"};
inline constexpr metric pause{"pause_ms", "longest pause, ms"};
inline constexpr metric other_port{"other_port_percent", "another port's rate, %"};
inline constexpr metric receiver_memory{"receiving_daemon_bytes", "receiving daemon, MiB", 1 << 20};
inline constexpr metric sender_memory{"sending_daemon_bytes", "sending daemon, MiB", 1 << 20};

} // namespace metrics
} // namespace rdsd::bench
