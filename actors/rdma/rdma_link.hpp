#pragma once

#include "actors/node_context.hpp"
#include "actors/rdma/open_devices.hpp"
#include "transport/rdma/verbs/cm_id.hpp"

namespace rdsd {

/// Each starts a link actor, which starts its own CQ poller. `devices` belongs to
/// `home`, and outlives them.
void spawn_dialed_rdma_link(rt::loop& home, node_context& node, open_devices& devices,
                            dial_plan plan);
void spawn_accepted_rdma_link(rt::loop& home, node_context& node, open_devices& devices,
                              rdma::cm_event request);

} // namespace rdsd
