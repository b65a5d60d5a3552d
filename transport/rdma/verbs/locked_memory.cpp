#include "transport/rdma/verbs/locked_memory.hpp"

#include <fmt/core.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>

namespace rdsd::rdma {
namespace {

constexpr std::size_t least_cap_bytes = 3 * slab_bytes;
static_assert(least_cap_bytes / 3 >= 2 * link_guaranteed_bytes,
              "a second link must fit beside the spare buffers and all that the first may borrow");

/// An eighth of the limit is left to the device's queues.
constexpr std::size_t usable_under(std::size_t limit) {
  return limit - limit / 8;
}
static_assert(usable_under(least_locked_bytes) >= least_cap_bytes);

constexpr std::string_view how_to_raise = "'ulimit -l' or systemd's LimitMEMLOCK=";

failure limit_too_low(std::size_t limit, std::size_t buffer_need) {
  const auto need = std::max(least_locked_bytes, buffer_need + (buffer_need + 6) / 7);
  return {ENOMEM,
          fmt::format("the locked-memory limit is {} KiB and RDMA needs {} KiB: raise it with {}",
                      limit >> 10, (need + 1023) >> 10, how_to_raise)};
}

failure cap_too_low(std::size_t cap, std::size_t need) {
  return {ENOMEM, fmt::format("RDMA memory is capped at {} KiB and links need {} KiB: raise "
                              "--rdma-memory",
                              cap >> 10, need >> 10)};
}

/// Capabilities that were gained in one count for nothing against the limit.
bool is_in_user_namespace() {
  std::uint32_t inside = 0;
  std::uint32_t outside = 0;
  std::uint32_t count = 0;
  std::ifstream map{"/proc/self/uid_map"};
  map >> inside >> outside >> count;
  return map.is_open() && count != UINT32_MAX;
}

bool may_lock_without_limit() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  return !is_in_user_namespace() && syscall(SYS_capget, &header, sets.data()) == 0 &&
         (sets[CAP_TO_INDEX(CAP_IPC_LOCK)].effective & CAP_TO_MASK(CAP_IPC_LOCK)) != 0;
}

std::optional<std::size_t> soft_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
    return std::nullopt;
  return limit.rlim_cur;
}

std::optional<std::size_t> limit_in_force() {
  return may_lock_without_limit() ? std::nullopt : soft_limit();
}

} // namespace

std::optional<std::size_t> claim_locked_memory() {
  if (rlimit limit{}; getrlimit(RLIMIT_MEMLOCK, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_MEMLOCK, &limit);
  }
  return limit_in_force();
}

result<std::shared_ptr<memory_budget>> plan_memory(std::size_t cap_bytes,
                                                   std::optional<std::size_t> locked_limit) {
  if (locked_limit && *locked_limit < least_locked_bytes)
    return limit_too_low(*locked_limit, 0);
  if (cap_bytes < least_cap_bytes)
    return cap_too_low(cap_bytes, least_cap_bytes);
  if (locked_limit && usable_under(*locked_limit) < cap_bytes)
    return std::make_shared<memory_budget>(usable_under(*locked_limit),
                                           std::bind_front(limit_too_low, *locked_limit));
  return std::make_shared<memory_budget>(cap_bytes, std::bind_front(cap_too_low, cap_bytes));
}

failure out_of_locked_memory(std::string_view action, std::size_t needed_bytes) {
  // The limit may have been lowered since the plan was made.
  if (const auto limit = soft_limit(); limit && needed_bytes > usable_under(*limit))
    return limit_too_low(*limit, needed_bytes);
  return system_failure(action, ENOMEM);
}

failure naming_the_limit(failure refusal) {
  if (const auto limit = limit_in_force())
    refusal.text += fmt::format(" under a locked-memory limit of {} KiB: raise it with {}",
                                *limit >> 10, how_to_raise);
  return refusal;
}

} // namespace rdsd::rdma
