#include "transport/rdma/verbs/device_events.hpp"

#include "transport/rdma/verbs/domain.hpp"
#include "transport/rdma/verbs/queue_pair.hpp"
#include "transport/rdma/verbs/shared_queue.hpp"

#include <linux/netlink.h>
#include <sys/socket.h>

namespace rdsd::rdma {
namespace {

/// The rest waits for the next turn of the loop.
constexpr int batch = 64;

} // namespace

// Destroying a queue waits until its events are acknowledged, so it is alive until then.
result<> take_device_events(ibv_context* context) {
  for (int i = 0; i < batch; ++i) {
    ibv_async_event event{};
    if (ibv_get_async_event(context, &event) != 0)
      return errno == EAGAIN || errno == EINTR
                 ? result<>{}
                 : system_failure("cannot read the RDMA device's events");
    const verbs_handle<ibv_async_event, ibv_ack_async_event> unacknowledged{&event};
    if (auto passed = pass_on(event); !passed)
      return passed;
  }
  return {};
}

// An error of a completion queue also puts its queue pair in error, and is reported as that.
result<> pass_on(const ibv_async_event& event) {
  switch (event.event_type) {
  case IBV_EVENT_QP_FATAL:
  case IBV_EVENT_QP_REQ_ERR:
  case IBV_EVENT_QP_ACCESS_ERR:
  case IBV_EVENT_QP_LAST_WQE_REACHED:
    if (is_own_domain(event.element.qp->pd))
      static_cast<queue_pair*>(event.element.qp->qp_context)->on_event(event.event_type);
    return {};
  case IBV_EVENT_SRQ_LIMIT_REACHED:
    if (is_own_domain(event.element.srq->pd))
      static_cast<shared_queue*>(event.element.srq->srq_context)->on_limit();
    return {};
  case IBV_EVENT_SRQ_ERR:
    if (is_own_domain(event.element.srq->pd))
      static_cast<shared_queue*>(event.element.srq->srq_context)->on_error();
    return {};
  case IBV_EVENT_DEVICE_FATAL:
    return failure{EIO, "the RDMA device has failed"};
  default:
    return {};
  }
}

result<unique_fd> open_hotplug_socket() {
  unique_fd made{
      socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_KOBJECT_UEVENT)};
  const sockaddr_nl from_kernel{.nl_family = AF_NETLINK, .nl_groups = 1};
  if (!made ||
      bind(made.get(), reinterpret_cast<const sockaddr*>(&from_kernel), sizeof from_kernel) != 0)
    return system_failure("cannot follow RDMA devices");
  return made;
}

bool take_hotplug_news(int socket) {
  bool concerns_rdma = false;
  std::array<char, 2048> text;
  for (int i = 0; i < batch; ++i) {
    const auto size = recv(socket, text.data(), text.size(), 0);
    if (size < 0) // ENOBUFS means that some were lost.
      return concerns_rdma || errno == ENOBUFS;
    const std::string_view news{text.data(), static_cast<std::size_t>(size)};
    concerns_rdma = concerns_rdma || news.find("infiniband") != std::string_view::npos;
  }
  return concerns_rdma;
}

} // namespace rdsd::rdma
