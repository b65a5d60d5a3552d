#include "actors/events/spells.hpp"

#include "actors/node_context.hpp"

namespace rdsd {

port_spells::port_spells(node_context& node, socket_id socket)
    : node_(node), beginning_(event_about(node, node_event_kind::port_congested, socket)) {}

void port_spells::begin() {
  since_ = node_.home->now();
  is_named_ = raise_event(node_, beginning_);
}

void port_spells::end() {
  if (!since_)
    return;
  auto event = beginning_;
  event.kind = node_event_kind::port_cleared;
  event.duration = std::chrono::floor<std::chrono::microseconds>(node_.home->now() - *since_);
  since_.reset();
  raise_event(node_, std::move(event), is_named_);
}

credit_spell::credit_spell(node_context& node, const ip_address& local, const ip_address& remote)
    : node_(node), local_(local), remote_(remote), since_(node.home->now()) {}

credit_spell::~credit_spell() {
  if (const auto taken = node_.home->now() - since_; taken >= shortest)
    raise_event(node_, {.kind = node_event_kind::credit_stall,
                        .local = {local_},
                        .remote = {remote_},
                        .transport = event_transport::rdma,
                        .duration = std::chrono::floor<std::chrono::microseconds>(taken)});
}

} // namespace rdsd
