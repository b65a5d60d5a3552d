#include "actors/rdma/open_devices.hpp"

#include "actors/events/raise.hpp"
#include "actors/runtime/log.hpp"
#include "transport/rdma/verbs/device_events.hpp"

#include <sys/epoll.h>

namespace rdsd {
namespace {

using namespace std::chrono_literals;

constexpr std::array review_intervals{100ms, 400ms, 1500ms, 5000ms};

} // namespace

open_devices::open_devices(rt::loop& home, node_context& node,
                           std::shared_ptr<rdma::memory_budget> budget,
                           std::function<void()> on_change)
    : home_(home), node_(node), budget_(std::move(budget)), on_change_(std::move(on_change)) {
  if (auto opened = rdma::open_hotplug_socket()) {
    hotplug_ = std::move(*opened);
    hotplug_watch_.emplace(home, hotplug_.get(), EPOLLIN, [this](std::uint32_t /*events*/) {
      if (rdma::take_hotplug_news(hotplug_.get()))
        review_soon();
    });
  } else {
    log::debug("{}", opened.error().text);
  }
  look();
}

result<open_device*> open_devices::of(const rdma::cm_id& id) {
  if (id.has_lost_device())
    return rdma::device_was_removed();
  auto* context = id.get()->verbs;
  if (!open_.contains(context)) {
    auto opened = rdma::device::open(context, budget_);
    if (!opened)
      return opened.error();
    open_.try_emplace(
        context, home_, node_, std::move(*opened), [this] { review_soon(); },
        [this] { keep_sweeping(); });
  }
  return &open_.at(context);
}

result<link_equipment> open_devices::equip(const std::shared_ptr<rdma::cm_id>& id,
                                           std::function<void()> on_wake,
                                           const rdma::queue_pair::error_handler& on_error) {
  const auto device = of(*id);
  if (!device)
    return device.error();
  auto given = (*device)->equip(id, std::move(on_wake), on_error);
  check_memory(*id, given ? failure{} : given.error());
  return given;
}

void open_devices::check_memory(const rdma::cm_id& id, const failure& refusal) {
  if (refusal.code != ENOMEM && !budget_->is_tight())
    return;
  const auto state = refusal.code == ENOMEM
                         ? "a link is refused: " + refusal.text
                         : fmt::format("{} of {} KiB are in use (--rdma-memory)",
                                       budget_->used_bytes() >> 10, budget_->cap_bytes() >> 10);
  raise_event(node_, {.kind = node_event_kind::pool_low,
                      .local = {id.local().address},
                      .text = "RDMA buffers: " + state,
                      .transport = event_transport::rdma});
}

void open_devices::review_soon() {
  reviews_done_ = 0;
  reviewer_.start({});
}

void open_devices::keep_sweeping() {
  if (!sweeper_.is_running())
    sweeper_.start(rdma::sweep_interval);
}

void open_devices::look() {
  if (auto found = rdma::find_devices(); !found)
    verdict_ = std::move(found);
  else if (!verdict_)
    verdict_ = rdma::try_out_devices(budget_);
}

void open_devices::review() {
  look();
  for (auto each = open_.begin(); each != open_.end();) {
    if (const auto fault = each->second.fault()) {
      node_.counters.add(counter::rdma_devices_removed);
      raise_event(node_, {.kind = node_event_kind::device_lost, .text = fault->text});
      each->second.end_links(*fault);
      each = open_.erase(each);
    } else {
      ++each;
    }
  }
  if (reviews_done_ < review_intervals.size())
    reviewer_.start(review_intervals.at(reviews_done_++));
  on_change_();
}

void open_devices::sweep() {
  for (const auto& [context, each] : open_)
    if (each.sweep())
      keep_sweeping();
}

} // namespace rdsd
