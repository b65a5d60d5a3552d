#pragma once

#include "actors/node_context.hpp"
#include "transport/rdma/cm_id.hpp"
#include "transport/rdma/device.hpp"

namespace rdsd {

/// Each starts a link actor, which starts its own CQ poller and refill worker. `devices` belongs to
/// `home`, and outlives them.
void spawn_dialed_rdma_link(rt::loop& home, node_context& node, rdma::device_set& devices,
                            dial_plan plan);
void spawn_accepted_rdma_link(rt::loop& home, node_context& node, rdma::device_set& devices,
                              rdma::cm_event request);

} // namespace rdsd
