#include "transport/rdma/verbs/domain.hpp"

#include <set>

namespace rdsd::rdma {
namespace {

struct domain_table {
  std::mutex lock;
  std::set<const ibv_pd*> domains;
};

/// It is never destroyed, since a node may still run as the program exits.
domain_table& own_domains() {
  static auto& only = *new domain_table;
  return only;
}

void release_domain(ibv_pd* ended) {
  auto& [lock, domains] = own_domains();
  const std::scoped_lock locked{lock};
  domains.erase(ended);
  ibv_dealloc_pd(ended);
}

} // namespace

result<std::shared_ptr<ibv_pd>> allocate_domain(ibv_context* context,
                                                std::shared_ptr<const device_claim> claim) {
  auto* allocated = ibv_alloc_pd(context);
  if (allocated == nullptr)
    return unusable_device(context, errno);
  std::shared_ptr<ibv_pd> made{allocated,
                               [held = std::move(claim)](ibv_pd* ended) { release_domain(ended); }};
  auto& [lock, domains] = own_domains();
  const std::scoped_lock locked{lock};
  domains.insert(allocated);
  return made;
}

bool is_own_domain(const ibv_pd* domain) {
  auto& [lock, domains] = own_domains();
  const std::scoped_lock locked{lock};
  return domains.contains(domain);
}

} // namespace rdsd::rdma
