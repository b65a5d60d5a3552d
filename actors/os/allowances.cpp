#include "actors/os/allowances.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

namespace rdsd {

std::uint64_t descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

user_limits fit_to_machine(user_limits limits) {
  const auto fill_in = [&limits](resource which, std::uint64_t most) {
    if (limits[which] == user_limits::none)
      limits[which] = most;
  };
  const auto machine_bytes =
      static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  fill_in(resource::memory, std::max<std::uint64_t>(machine_bytes >> 22, 1024) << 20);
  // One user leaves an eighth of the descriptors to other users, even while it dials.
  fill_in(resource::descriptors, descriptor_limit() * 5 / 8);
  fill_in(resource::clients, std::clamp<std::uint64_t>(descriptor_limit() / 8, 8, 16384));
  fill_in(resource::destinations, std::clamp<std::uint64_t>(descriptor_limit() / 8, 8, 4096));
  return limits;
}

} // namespace rdsd
