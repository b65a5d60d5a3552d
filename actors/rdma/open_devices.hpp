#pragma once

#include "actors/rdma/open_device.hpp"

#include <map>

namespace rdsd {

/// The machine's RDMA devices as one loop uses them. Each is opened when a link first needs it, and
/// closed when it goes. Loops share nothing of them but the budget.
class open_devices {
public:
  /// `on_change` is called when a device may have come or gone.
  open_devices(rt::loop& home, node_context& node, std::shared_ptr<rdma::memory_budget> budget,
               std::function<void()> on_change);

  /// Why no device can be used, if so.
  const result<>& verdict() const { return verdict_; }
  /// The device that `id` is bound to. The pointer is good until the next review.
  result<open_device*> of(const rdma::cm_id& id);
  /// For an id that is bound to a device. `on_wake` is that of its seat.
  result<link_equipment> equip(const std::shared_ptr<rdma::cm_id>& id,
                               std::function<void()> on_wake,
                               const rdma::queue_pair::error_handler& on_error = {});

  /// Raises `pool_low` if the link with `id` has left little memory, or `refusal` is for want of
  /// it.
  void check_memory(const rdma::cm_id& id, const failure& refusal);

  /// Looks at the devices again, at once and a few times after: a new one gets its addresses and
  /// permissions a little later than it is announced.
  void review_soon();
  /// Call it when a window has been registered. The sweeps end when nothing is left to give up.
  void keep_sweeping();

private:
  void look();
  void review();
  void sweep();

  rt::loop& home_;
  node_context& node_;
  std::shared_ptr<rdma::memory_budget> budget_;
  std::function<void()> on_change_;
  result<> verdict_ = failure{ENODEV};
  std::map<ibv_context*, open_device> open_;
  std::size_t reviews_done_ = 0;
  unique_fd hotplug_;
  std::optional<rt::watch> hotplug_watch_;
  rt::timer reviewer_{home_, [this] { review(); }};
  rt::timer sweeper_{home_, [this] { sweep(); }};
};

} // namespace rdsd
