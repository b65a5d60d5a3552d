#pragma once

#include "transport/rdma/buffer_pool.hpp"

#include <optional>

namespace rdsd::rdma {

/// The least that a node must be able to lock: two links, since one replaces another, and the
/// queues that a device keeps in locked memory of its own.
inline constexpr std::size_t least_locked_bytes = std::size_t{1} << 20;

/// Raises the process's soft limit on locked memory to the hard one, and returns it. Empty if
/// there is none, or the process is exempt.
std::optional<std::size_t> claim_locked_memory();

/// The budget under the operator's cap and the limit. Fails if either is too low for any use.
result<std::shared_ptr<memory_budget>> plan_memory(std::size_t cap_bytes,
                                                   std::optional<std::size_t> locked_limit);

/// Explains why a device answered ENOMEM to `action` with `needed_bytes` registered or wanted.
failure out_of_locked_memory(std::string_view action, std::size_t needed_bytes);
/// Adds the limit, if there is one, to a device's refusal of memory for its own queues.
failure naming_the_limit(failure refusal);

} // namespace rdsd::rdma
