#pragma once

#include "actors/rdma/rdma_messages.hpp"
#include "actors/runtime/loop.hpp"

namespace rdsd {

/// Starts an actor that hands the completions of `source` to `link` in batches. It polls while
/// that pays, and otherwise sleeps until the next one.
rt::actor_of<retire> spawn_cq_poller(rt::loop& home,
                                     std::shared_ptr<rdma::completion_source> source,
                                     rt::actor_of<work_completed, worker_ended> link);

} // namespace rdsd
