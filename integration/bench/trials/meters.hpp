#pragma once

#include "api/base/unique_fd.hpp"
#include "integration/harness/environment.hpp"

#include <sys/types.h>

/// Running totals of other processes, taken from outside them.
namespace rdsd::bench {

using processes = std::vector<pid_t>;

/// User and system time of all their threads.
double cpu_seconds(const processes& of);

/// What a hypervisor has withheld from all of the machine's processors, since they were started.
double stolen_seconds();

/// Their number and kind, in words.
std::string describe_processors();

/// Counts through perf events, in the kernel.
class system_call_meter {
public:
  /// That takes root, or a permissive perf_event_paranoid and a readable tracefs.
  static bool is_available();

  explicit system_call_meter(const processes& of);
  /// Since it was made, in all threads.
  double count() const;

private:
  std::vector<unique_fd> events_;
};

/// Counts through a preloaded library, in the programs that are started with `environment()`.
class allocation_meter {
public:
  /// A sanitizer has an allocator of its own.
  static bool is_available();

  allocation_meter();
  harness::environment_changes environment() const;
  /// Since their start. Throws if one of them does not count.
  double count(const processes& of) const;

private:
  harness::scratch_folder folder_;
};

/// Throws unless each available meter is exact for a program that makes a known number of calls.
void prove_meters();

} // namespace rdsd::bench
