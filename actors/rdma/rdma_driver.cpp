#include "actors/rdma/rdma_driver.hpp"

#include "actors/rdma/rdma_link.hpp"
#include "actors/runtime/log.hpp"

#include <sys/epoll.h>

namespace rdsd {
namespace {

class rdma_driver final : public link_driver {
public:
  rdma_driver(rt::loop& home, node_context& node, rdma::device_set devices)
      : home_(home), node_(node), devices_(std::move(devices)) {}

  transport_kind kind() const override { return transport_kind::rdma; }

  result<> listen(const ip_address& address) override {
    const auto id = rdma::cm_id::listen({address, native_rdma_port});
    if (!id)
      return id.error();
    listeners_.try_emplace(address, *this, *id);
    return {};
  }

  void stop_listening(const ip_address& address) override { listeners_.erase(address); }

  void dial(dial_plan plan) override {
    spawn_dialed_rdma_link(home_, node_, devices_, std::move(plan));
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
      spawn_accepted_rdma_link(home_, node_, devices_, std::move(*news));
    } else if (news->type == RDMA_CM_EVENT_CONNECT_REQUEST) {
      node_.counters.add(counter::links_rejected);
      complain({EMFILE, "a link was rejected for lack of descriptors or memory"});
    } else {
      complain(news->as_failure());
    }
  }

  rt::loop& home_;
  node_context& node_;
  rdma::device_set devices_;
  std::map<ip_address, listener> listeners_;
};

} // namespace

result<std::unique_ptr<link_driver>> make_rdma_driver(rt::loop& home, node_context& node) {
  auto devices = rdma::device_set::discover(node.settings.rdma_memory_bytes);
  if (!devices)
    return devices.error();
  return std::unique_ptr<link_driver>{
      std::make_unique<rdma_driver>(home, node, std::move(*devices))};
}

} // namespace rdsd
