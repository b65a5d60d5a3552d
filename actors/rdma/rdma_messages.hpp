#pragma once

#include "actors/messages.hpp"
#include "transport/rdma/link_queues.hpp"

/// Messages among an RDMA link, its CQ poller and its refill worker, which share one loop.
namespace rdsd {

struct cm_signalled {};

/// A link sends itself this, so that packets that come together leave in one chain. Its seat
/// does too, when buffers that it waited for are posted, and its ticket when it is admitted.
struct post_due {};

/// CQ poller -> link, in the order of the queue.
struct work_completed {
  std::vector<rdma::completion> batch;
};

/// CQ poller, refill worker or device -> link. Without a cause, the CQ poller itself failed.
struct worker_ended {
  std::optional<failure> cause;
};

/// Link -> refill worker. The link hears if the worker ends before it has left.
struct link_joined {
  const rdma::link_queues* queues = nullptr;
  rt::envelope<worker_ended> ended;
};

/// Link -> refill worker, however the link ends: take these from the device.
struct link_left {
  std::shared_ptr<rdma::link_queues> queues;
};

/// Link -> refill worker: the pool has asked for it.
struct refill_wanted {};

/// Any loop -> refill worker: the device says that the queue is low.
struct limit_reached {};

/// To a refill worker: end, and end the links.
struct device_lost {
  failure cause;
};

} // namespace rdsd
