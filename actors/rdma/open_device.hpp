#pragma once

#include "actors/node_context.hpp"
#include "actors/rdma/refill_worker.hpp"
#include "transport/rdma/kernel_rings.hpp"
#include "transport/rdma/verbs/queue_pair.hpp"

namespace rdsd {

/// What a link gets from its device.
struct link_equipment {
  std::shared_ptr<rdma::link_queues> queues;
  std::shared_ptr<rdma::channel_windows> windows;
  refill_actor refiller;
};

/// What a kernel link gets.
struct kernel_link_equipment {
  std::shared_ptr<rdma::queue_pair> queue;
  std::shared_ptr<rdma::kernel_rings> rings;
};

/// One device as one loop uses it: its memory, its receive pools and their refill workers.
class open_device {
public:
  /// `on_failure` is called from a watch, when `fault` has something to say. `on_surplus` asks for
  /// a sweep.
  open_device(rt::loop& home, node_context& node, rdma::device device,
              std::function<void()> on_failure, std::function<void()> on_surplus);
  open_device(const open_device&) = delete;
  open_device& operator=(const open_device&) = delete;
  ~open_device() { device_.pool->on_surplus = nullptr; }

  const std::shared_ptr<rdma::doorway>& door() const { return door_; }
  /// Gives `id` a queue pair and a seat, in the shared pool if there can be one.
  result<link_equipment> equip(const std::shared_ptr<rdma::cm_id>& id,
                               std::function<void()> on_wake,
                               const rdma::queue_pair::error_handler& on_error);
  /// Gives `id` a queue pair with rings of its own. While those live, `link` hears if the device or
  /// the queue pair fails.
  result<kernel_link_equipment> equip_for_kernel(const std::shared_ptr<rdma::cm_id>& id,
                                                 const rt::actor_of<worker_ended>& link);

  /// Gives up memory that is not being used, and returns whether to do that again.
  bool sweep() const;
  /// Why the device cannot be used any more, if so.
  std::optional<failure> fault() const;
  void end_links(const failure& cause);

private:
  /// The worker owns the pool.
  struct served_pool {
    std::weak_ptr<rdma::receive_pool> pool;
    refill_actor worker;
  };

  struct kernel_link_entry {
    std::weak_ptr<rdma::kernel_rings> rings;
    rt::actor_of<worker_ended> link;
  };

  result<> renew_shared_pool();
  served_pool serve(const std::shared_ptr<rdma::receive_pool>& pool, bool is_capped);

  rt::loop& home_;
  node_context& node_;
  rdma::device device_;
  std::vector<served_pool> pools_;
  std::vector<kernel_link_entry> kernel_links_;
  /// The one that new links join, and its queue.
  served_pool shared_;
  std::weak_ptr<rdma::shared_queue> shared_queue_;
  std::shared_ptr<rdma::doorway> door_ = std::make_shared<rdma::doorway>();
  /// A duplicate, since a loop can watch each descriptor only once.
  unique_fd event_source_;
  rt::watch events_;
  rt::watch alarm_;
};

} // namespace rdsd
