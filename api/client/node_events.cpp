// The events of the node, as opposed to those of a socket.
#include "api/client/entry.hpp"
#include "api/client/patience.hpp"
#include "api/control/event_watch.hpp"
#include "api/control/simulation.hpp"

using namespace rdsd;
using namespace rdsd::client;

struct rds_watch {
  std::unique_ptr<control::event_watch> watch;
};

namespace {

static_assert(static_cast<int>(event_priority::info) == RDSD_PRIORITY_INFO &&
              static_cast<int>(event_transport::rdma) == RDSD_OVER_RDMA &&
              static_cast<int>(node_event_kind::peer_idle) == RDSD_NODE_PEER_IDLE &&
              sizeof rds_node_event{}.text > max_event_text_bytes);

rds_node_event in_c_terms(const node_event& found) {
  rds_node_event event{.id = found.id,
                       .kind = static_cast<std::uint32_t>(found.kind),
                       .priority = static_cast<std::uint32_t>(found.priority),
                       .count = found.count,
                       .first_time_us = found.first_time.count(),
                       .time_us = found.time.count(),
                       .duration_us = found.duration.count(),
                       .longest_us = found.longest.count(),
                       .uid = found.user ? std::int64_t{*found.user} : -1,
                       .pid = static_cast<std::int32_t>(found.pid),
                       .partition = found.partition ? std::int32_t{*found.partition} : -1,
                       .transport = static_cast<std::uint32_t>(found.transport)};
  for (const auto& [from, to] :
       {std::pair{&found.local, &event.local}, std::pair{&found.remote, &event.remote}})
    if (socklen_t length = sizeof *to; *from != endpoint{})
      write_name(*from, to, &length);
  found.text.copy(event.text, sizeof event.text - 1);
  return event;
}

} // namespace

rds_watch* rds_watch_open(uint32_t least_priority, int flags) {
  rds_watch* made = nullptr;
  guarded([&] {
    if (least_priority > RDSD_PRIORITY_INFO)
      return fail(EINVAL, "the least priority is none of enum rds_priority");
    if ((flags & ~RDSD_WATCH_HISTORY) != 0)
      return fail(EINVAL, "the only flag is RDSD_WATCH_HISTORY");
    auto opened = through_restarts([&] {
      return control::event_watch::open({}, static_cast<event_priority>(least_priority),
                                        flags == RDSD_WATCH_HISTORY);
    });
    if (!opened)
      return fail(opened.error());
    made = new rds_watch{std::move(*opened)};
    return 0;
  });
  return made;
}

int rds_watch_fd(const rds_watch* watch) {
  return watch == nullptr ? fail(EINVAL, "the watch is a null pointer") : watch->watch->fd();
}

int rds_watch_next(rds_watch* watch, rds_node_event* event, int timeout_ms) {
  using std::chrono::steady_clock;
  if (watch == nullptr)
    return fail(EINVAL, "the watch is a null pointer");
  if (event == nullptr)
    return fail(EFAULT, "there is no buffer for the event");
  return guarded([&] {
    const auto found = watch->watch->next(
        timeout_ms < 0 ? steady_clock::time_point::max()
                       : control::library_time() + std::chrono::milliseconds{timeout_ms});
    if (!found && found.error().code == ETIMEDOUT && timeout_ms == 0)
      return fail_waiting(EAGAIN, "an event");
    if (!found)
      return fail(found.error());
    *event = in_c_terms(*found);
    return 0;
  });
}

void rds_watch_close(rds_watch* watch) {
  const uncancellable to_the_end;
  delete watch;
}

const char* rds_node_event_name(uint32_t kind) {
  return traits_of(static_cast<node_event_kind>(kind > UINT16_MAX ? 0 : kind)).name.data();
}

const char* rds_priority_name(uint32_t priority) {
  return priority > RDSD_PRIORITY_INFO ? "unknown"
                                       : to_string(static_cast<event_priority>(priority)).data();
}
