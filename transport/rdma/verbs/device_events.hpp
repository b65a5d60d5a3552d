#pragma once

#include "api/base/result.hpp"
#include "api/base/unique_fd.hpp"

#include <infiniband/verbs.h>

namespace rdsd::rdma {

/// Passes the events that wait at `context->async_fd` to the queues that they concern. All loops
/// share that descriptor, and any may call this. Fails if the device is of no further use.
result<> take_device_events(ibv_context* context);
/// Does that for one event. It ignores one about a queue that is not ours.
result<> pass_on(const ibv_async_event& event);

/// A socket on which the kernel announces devices of every kind as they come and go.
result<unique_fd> open_hotplug_socket();
/// Takes the announcements that wait, and returns whether any may concern RDMA.
bool take_hotplug_news(int socket);

} // namespace rdsd::rdma
