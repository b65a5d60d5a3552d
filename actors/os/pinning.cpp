#include "actors/os/pinning.hpp"

#include <sched.h>

#include <thread>

namespace rdsd {

static_assert(max_cpus <= CPU_SETSIZE);

result<> pin_thread(unsigned cpu) {
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(cpu, &only);
  if (sched_setaffinity(0, sizeof only, &only) == 0)
    return {};
  return failure{EINVAL,
                 "cannot run on CPU " + std::to_string(cpu) +
                     ": it does not exist, is offline, or is outside this process's cpuset"};
}

result<> check_cpus(const std::vector<unsigned>& cpus) {
  // Only the kernel knows, and the caller's own affinity must stay as it is.
  result<> verdict;
  if (!cpus.empty())
    std::thread{[&] {
      for (auto each = cpus.begin(); verdict && each != cpus.end(); ++each)
        verdict = pin_thread(*each);
    }}.join();
  return verdict;
}

} // namespace rdsd
