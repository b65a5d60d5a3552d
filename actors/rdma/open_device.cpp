#include "actors/rdma/open_device.hpp"

#include "transport/rdma/verbs/device_events.hpp"

#include <fcntl.h>
#include <sys/epoll.h>

namespace rdsd {
namespace {

/// A shared queue cannot be relied on to grow, so it is made for this many links if memory allows.
constexpr std::size_t max_links_per_queue = 4096;

} // namespace

open_device::open_device(rt::loop& home, node_context& node, rdma::device device,
                         std::function<void()> on_failure, std::function<void()> on_surplus)
    : home_(home), node_(node), device_(std::move(device)),
      event_source_(fcntl(device_.context->async_fd, F_DUPFD_CLOEXEC, 0)),
      events_(home, event_source_.get(), EPOLLIN,
              [this](std::uint32_t /*events*/) {
                if (const auto taken = rdma::take_device_events(device_.context); !taken)
                  device_.claim->raise_alarms(taken.error());
              }),
      alarm_(home, device_.alarm->descriptor(), EPOLLIN,
             [report = std::move(on_failure)](std::uint32_t /*events*/) { report(); }) {
  device_.pool->on_surplus = std::move(on_surplus);
}

result<link_equipment> open_device::equip(const std::shared_ptr<rdma::cm_id>& id,
                                          std::function<void()> on_wake,
                                          const rdma::queue_pair::error_handler& on_error) {
  const bool shares = node_.settings.rdma_shared_receives && device_.most_shared_receives > 0;
  if (auto renewed = shares ? renew_shared_pool() : result<>{}; !renewed)
    return renewed.error();
  auto sending = rdma::buffer_account::open(device_.pool, rdma::send_buffers);
  if (!sending)
    return sending.error();
  const auto queue = rdma::queue_pair::create(id, device_, shared_queue_.lock(), on_error);
  if (!queue)
    return queue.error();
  const auto spare = rdma::ring_spare_buffers(device_.pool->free_bytes());
  const auto pool =
      shares ? shared_.pool.lock()
             : rdma::receive_pool::create(*queue, device_.pool, spare, rdma::max_credits);
  if (!pool)
    return pool.error();
  auto seat = rdma::receive_seat::take(*pool, std::move(on_wake));
  if (!seat)
    return seat.error();
  if (!shares)
    (*pool)->close();
  return link_equipment{
      std::make_shared<rdma::link_queues>(*queue, (*queue)->completions(), std::move(*seat),
                                          rdma::send_memory{std::move(*sending), device_.windows}),
      device_.windows,
      shares ? shared_.worker : serve(*pool, spare < rdma::ring_spare_buffers(SIZE_MAX)).worker};
}

result<kernel_link_equipment>
open_device::equip_for_kernel(const std::shared_ptr<rdma::cm_id>& id,
                              const rt::actor_of<worker_ended>& link) {
  using rdma::kernel_rings;
  const auto receiving = kernel_rings::receiving_buffers(device_.pool->free_bytes());
  const auto buffers = receiving + kernel_rings::sending_buffers;
  auto account = rdma::buffer_account::open(device_.pool, {buffers, buffers});
  if (!account)
    return account.error();
  const auto queue = rdma::queue_pair::create(
      id, device_, nullptr,
      [link](failure cause) { rt::tell(link, worker_ended{std::move(cause)}); },
      receiving * kernel_rings::frames_per_buffer);
  if (!queue)
    return queue.error();
  auto rings = std::make_shared<kernel_rings>(*queue, *queue, std::move(*account), receiving);
  std::erase_if(kernel_links_, [](const auto& each) { return each.rings.expired(); });
  kernel_links_.push_back({rings, link});
  return kernel_link_equipment{*queue, std::move(rings)};
}

bool open_device::sweep() const {
  device_.windows->sweep();
  return device_.pool->trim() || !device_.windows->is_empty();
}

std::optional<failure> open_device::fault() const {
  return device_.claim->is_removed() ? rdma::device_was_removed() : device_.alarm->cause();
}

void open_device::end_links(const failure& cause) {
  for (const auto& each : pools_)
    rt::tell(each.worker, device_lost{cause});
  for (const auto& each : kernel_links_)
    rt::tell(each.link, worker_ended{cause});
}

result<> open_device::renew_shared_pool() {
  if (const auto pool = shared_.pool.lock(); pool && !pool->is_closed())
    return {};
  const auto free_bytes = device_.pool->free_bytes();
  const auto spare =
      std::min(rdma::shared_spare_buffers(free_bytes), device_.most_shared_receives / 2);
  const auto most_links =
      std::min(max_links_per_queue, device_.pool->cap_bytes() / rdma::link_guaranteed_bytes);
  const auto capacity =
      std::min(spare + most_links * rdma::seat_buffers, device_.most_shared_receives);
  const auto queue = rdma::shared_queue::create(device_.domain, capacity);
  if (!queue)
    return queue.error();
  const auto pool = rdma::receive_pool::create(*queue, device_.pool, spare, capacity);
  if (!pool)
    return pool.error();
  shared_ = serve(*pool, spare < rdma::shared_spare_buffers(SIZE_MAX));
  shared_queue_ = *queue;
  const auto& worker = shared_.worker;
  (*queue)->listen(
      [worker] { rt::tell(worker, limit_reached{}); },
      [worker] { rt::tell(worker, device_lost{{EIO, "the RDMA receive queue has failed"}}); });
  return {};
}

open_device::served_pool open_device::serve(const std::shared_ptr<rdma::receive_pool>& pool,
                                            bool is_capped) {
  std::erase_if(pools_, [](const served_pool& each) { return each.pool.expired(); });
  return pools_.emplace_back(
      served_pool{pool, spawn_refill_worker(home_, node_.counters, pool, is_capped)});
}

} // namespace rdsd
