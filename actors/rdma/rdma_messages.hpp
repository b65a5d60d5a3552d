#pragma once

#include "actors/messages.hpp"
#include "transport/rdma/work_queue.hpp"

/// Messages among an RDMA link, its CQ poller and its refill worker, which share one loop.
namespace rdsd {

/// CQ poller -> link, in the order of the queue.
struct work_completed {
  std::vector<rdma::completion> batch;
};

/// Link -> refill worker: the ring is low, and its `used` oldest buffers have been read.
struct refill_wanted {
  std::uint32_t used = 0;
};

/// Refill worker -> link: once when it starts, and once for each `refill_wanted`.
struct ring_refilled {
  std::uint32_t posted = 0;
};

/// CQ poller or refill worker -> link. Without a cause, the actor itself failed.
struct worker_ended {
  std::optional<failure> cause;
};

} // namespace rdsd
