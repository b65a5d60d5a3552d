#pragma once

#include "actors/counters.hpp"
#include "actors/rdma/rdma_messages.hpp"
#include "actors/runtime/loop.hpp"

namespace rdsd {

using refill_actor =
    rt::actor_of<refill_wanted, link_joined, link_left, limit_reached, device_lost>;

/// Starts an actor that refills `pool`, and detaches the queue pairs of links that have ended. It
/// ends when the pool is closed and has no links left. However it ends, the pool is closed then.
/// `is_capped` says that the memory cap left the pool smaller than usual.
refill_actor spawn_refill_worker(rt::loop& home, counter_set& counters,
                                 std::shared_ptr<rdma::receive_pool> pool, bool is_capped = false);

} // namespace rdsd
