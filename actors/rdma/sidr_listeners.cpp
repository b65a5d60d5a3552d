#include "actors/rdma/sidr_listeners.hpp"

#include "actors/runtime/log.hpp"
#include "transport/rdma/sidr_reply.hpp"

#include <sys/epoll.h>

namespace rdsd {

sidr_listeners::listener::listener(sidr_listeners& all, std::shared_ptr<rdma::cm_id> listening)
    : id(std::move(listening)),
      watch(*all.node_.home, id->descriptor(), EPOLLIN,
            [this, &all](std::uint32_t /*events*/) { all.take_request(*id); }) {}

void sidr_listeners::listen(const ip_address& address) {
  if (listeners_.contains(address))
    return;
  const auto id = rdma::cm_id::listen({address, rdma::sidr_port}, rdma::cm_dialect::sidr);
  if (id) {
    listeners_.try_emplace(address, *this, *id);
    failures_.erase(address);
  } else if (failures_.try_emplace(address, id.error().text).second) {
    complainer_.start({}); // From the loop, since a start that fails says only why.
  }
}

void sidr_listeners::stop_listening(const ip_address& address) {
  listeners_.erase(address);
  failures_.erase(address);
}

void sidr_listeners::drop_those_without_a_device() {
  std::erase_if(listeners_, [](const auto& each) { return each.second.id->has_lost_device(); });
}

void sidr_listeners::take_request(rdma::cm_id& listening) {
  if (const auto now = node_.home->now(); now - period_began_ >= period) {
    period_began_ = now;
    taken_ = 0;
  }
  if (++taken_ >= requests_per_period) {
    watch_all(false);
    pause_.start(period_began_ + period - node_.home->now());
  }
  // The listener for links hears of the same faults, and has the devices reviewed.
  auto event = listening.next_event();
  if (!event || !*event || !(*event)->request)
    return;
  const auto id = std::move((*event)->request);
  rt::tell(node_.node,
           sidr_query{id->remote().address, id->local().address, std::move((*event)->private_data),
                      [id](bool is_found, byte_view answer) {
                        if (is_found)
                          std::ignore = id->accept(answer); // If not, dropping it rejects it.
                        else
                          id->reject(answer);
                      }});
}

void sidr_listeners::watch_all(bool takes_requests) {
  for (auto& [address, each] : listeners_)
    each.watch.change(takes_requests ? std::uint32_t{EPOLLIN} : 0);
}

void sidr_listeners::log_failures() {
  for (auto& [address, text] : failures_)
    if (!text.empty())
      log::info("{} takes no SIDR requests: {}", to_string(address), std::exchange(text, {}));
}

} // namespace rdsd
