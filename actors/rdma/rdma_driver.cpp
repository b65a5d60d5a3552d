#include "actors/rdma/rdma_driver.hpp"

#include "actors/rdma/kernel_rdma_link.hpp"
#include "actors/rdma/rdma_link.hpp"
#include "actors/rdma/sidr_listeners.hpp"
#include "actors/rdma/sidr_lookup.hpp"
#include "actors/runtime/log.hpp"
#include "transport/rdma/kernel_terms.hpp"
#include "transport/rdma/verbs/locked_memory.hpp"

#include <sys/epoll.h>

#include <set>

namespace rdsd {
namespace {

class rdma_driver final : public link_driver {
public:
  rdma_driver(rt::loop& home, node_context& node, std::shared_ptr<rdma::memory_budget> budget)
      : home_(home), node_(node), budget_(std::move(budget)),
        devices_(home, node, budget_, [this] { follow_devices(); }) {}

  static rdma_driver& of(const node_context& node) {
    return static_cast<rdma_driver&>(*node.driver_of(transport_kind::rdma));
  }
  const std::shared_ptr<rdma::memory_budget>& budget() const { return budget_; }

  transport_kind kind() const override { return transport_kind::rdma; }

  result<> listen(const ip_address& address) override {
    if (!devices_.verdict())
      return devices_.verdict();
    auto native = listen({address, native_rdma_port}, rdma::cm_dialect::native);
    if (native && !is_winding_down_)
      listen_for_kernels(address);
    if (native)
      sidr_.listen(address);
    return native;
  }

  void stop_listening(const ip_address& address) override {
    std::erase_if(listeners_, [&](const auto& each) { return each.first.address == address; });
    kernel_port_failures_.erase(address);
    sidr_.stop_listening(address);
  }

  void turn_arrivals_away() override {
    is_winding_down_ = true;
    std::erase_if(listeners_, [](const auto& each) { return each.first.port != native_rdma_port; });
  }

  void dial(dial_plan plan) override {
    if (const auto may = devices_.verdict() ? node_.admit(plan.greeting.to) : devices_.verdict())
      spawn_dialed_rdma_link(home_, node_, devices_, std::move(plan));
    else
      plan.ended->cause = may.error();
  }

  void dial_kernel(const connection_key& key, rt::envelope<dial_ended> ended) override {
    if (!devices_.verdict())
      ended->cause = devices_.verdict().error();
    else if (of(node_.on_loop(0)).host_has_rds_) // The peer would drop its link to that.
      ended->cause = {EADDRINUSE, "this host's own RDS has the RDMA port for kernel peers"};
    else
      spawn_dialed_kernel_rdma_link(site_, key, std::move(ended));
  }

  void look_up(sidr_plan plan) override {
    if (devices_.verdict())
      spawn_sidr_lookup(node_, std::move(plan));
    else
      plan.reply->error = {ENODEV, "SIDR needs RDMA: " + devices_.verdict().error().text};
  }

private:
  struct listener {
    listener(rdma_driver& driver, std::shared_ptr<rdma::cm_id> listening)
        : id(std::move(listening)),
          watch(driver.home_, id->descriptor(), EPOLLIN,
                [this, &driver](std::uint32_t /*events*/) { driver.take_event(*id); }) {}

    std::shared_ptr<rdma::cm_id> id;
    rt::watch watch;
  };

  result<> listen(const endpoint& where, rdma::cm_dialect dialect) {
    if (listeners_.contains(where))
      return {};
    const auto id = rdma::cm_id::listen(where, dialect);
    if (!id)
      return id.error();
    listeners_.try_emplace(where, *this, *id);
    return {};
  }

  /// Native links do not depend on this, so a failure is only logged.
  void listen_for_kernels(const ip_address& address) {
    const auto listening =
        listen({address, rdma::kernel_port(address.is_v4())}, rdma::cm_dialect::kernel);
    host_has_rds_ = !listening && listening.error().code == EADDRINUSE;
    if (listening)
      kernel_port_failures_.erase(address);
    else if (kernel_port_failures_.try_emplace(address, listening.error().text).second)
      complainer_.start({}); // From the loop, since a start that fails says only why.
  }

  void log_kernel_port_failures() {
    for (auto& [address, text] : kernel_port_failures_)
      if (!text.empty())
        log::info("{} takes no RDMA links from kernels: {}", to_string(address),
                  std::exchange(text, {}));
  }

  /// Whoever hears of the change listens anew. A listener takes requests only from the device that
  /// had its address when it was made.
  void follow_devices() {
    for (const auto& address : std::exchange(moved_, {}))
      stop_listening(address);
    std::erase_if(listeners_, [](const auto& each) { return each.second.id->has_lost_device(); });
    sidr_.drop_those_without_a_device();
    if (on_change)
      on_change();
  }

  void take_event(rdma::cm_id& listening) {
    const auto complain = [&](const failure& cause) {
      log::warning("RDMA listener at {}: {}", to_string(listening.local()), cause.text);
    };
    auto event = listening.next_event();
    if (!event) {
      complain(event.error());
      return;
    }
    auto& news = *event;
    if (!news)
      return;
    if (news->request) {
      auto& there = node_.for_peer(news->request->remote().address);
      auto& driver = &there == &node_ ? *this : of(there);
      if (listening.dialect() == rdma::cm_dialect::kernel)
        spawn_accepted_kernel_rdma_link(driver.site_, std::move(*news));
      else
        spawn_accepted_rdma_link(driver.home_, there, driver.devices_, std::move(*news));
    } else if (news->type == RDMA_CM_EVENT_CONNECT_REQUEST) {
      node_.counters.add(counter::links_rejected);
      complain({news->turned_away.code, "a link was rejected: " + news->turned_away.text});
    } else {
      complain(news->as_failure());
      if (news->type == RDMA_CM_EVENT_ADDR_CHANGE)
        moved_.insert(listening.local().address);
      devices_.review_soon();
    }
  }

  rt::loop& home_;
  node_context& node_;
  std::shared_ptr<rdma::memory_budget> budget_;
  open_devices devices_;
  kernel_rdma_site site_{home_, node_, devices_};
  std::map<endpoint, listener> listeners_;
  sidr_listeners sidr_{node_};
  /// Addresses that have gone to another device, as when a bond fails over.
  std::set<ip_address> moved_;
  /// Each is emptied once it has been logged.
  std::map<ip_address, std::string> kernel_port_failures_;
  rt::timer complainer_{home_, [this] { log_kernel_port_failures(); }};
  /// The first loop writes it, and all read it.
  std::atomic<bool> host_has_rds_{false};
  bool is_winding_down_ = false;
};

} // namespace

result<std::unique_ptr<link_driver>> make_rdma_driver(rt::loop& home, node_context& node) {
  auto budget = node.loop_index == 0 ? rdma::plan_memory(node.settings.rdma_memory_bytes,
                                                         rdma::claim_locked_memory())
                                     : rdma_driver::of(node.on_loop(0)).budget();
  if (!budget) {
    const auto found = rdma::find_devices();
    return found ? budget.error() : found.error();
  }
  return std::unique_ptr<link_driver>{
      std::make_unique<rdma_driver>(home, node, std::move(*budget))};
}

} // namespace rdsd
