#pragma once

#include "transport/rdma/verbs/device_claim.hpp"

namespace rdsd::rdma {

/// A protection domain, which keeps `claim` for as long as it lives.
result<std::shared_ptr<ibv_pd>> allocate_domain(ibv_context* context,
                                                std::shared_ptr<const device_claim> claim);

/// Whether it came from `allocate_domain`. The connection manager has one context for the whole
/// process, so a program that embeds a node may have others there.
bool is_own_domain(const ibv_pd* domain);

} // namespace rdsd::rdma
