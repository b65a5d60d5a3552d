#pragma once

#include "actors/counters.hpp"
#include "actors/rdma/rdma_messages.hpp"
#include "actors/runtime/loop.hpp"
#include "transport/rdma/receive_ring.hpp"

namespace rdsd {

using refill_actor = rt::actor_of<refill_wanted, retire>;

/// Starts an actor that owns `ring`, fills it, and refills it whenever `link` asks. However the
/// actor ends, the ring's queue is stopped then.
refill_actor spawn_refill_worker(rt::loop& home, counter_set& counters,
                                 std::unique_ptr<rdma::receive_ring> ring,
                                 rt::actor_of<ring_refilled, worker_ended> link);

} // namespace rdsd
