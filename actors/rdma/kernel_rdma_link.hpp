#pragma once

#include "actors/node_context.hpp"
#include "actors/rdma/open_devices.hpp"
#include "transport/rdma/verbs/cm_id.hpp"

#include <set>

namespace rdsd {

/// What the kernel links of one loop have in common. It outlives them.
struct kernel_rdma_site {
  rt::loop& home;
  node_context& node;
  open_devices& devices;
  /// The connections of the links that were accepted and have not ended.
  std::multiset<connection_key> accepted;
};

/// Each starts a link actor, which starts its own CQ poller.
void spawn_dialed_kernel_rdma_link(kernel_rdma_site& site, const connection_key& key,
                                   rt::envelope<dial_ended> ended);
void spawn_accepted_kernel_rdma_link(kernel_rdma_site& site, rdma::cm_event request);

} // namespace rdsd
