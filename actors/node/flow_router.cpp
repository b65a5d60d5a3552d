#include "actors/node/flow_router.hpp"

namespace rdsd {

void flow_router::on(const route_wanted& message) {
  flow_order::claim wanted{message.sender, message.flow, message.source, message.destination,
                           message.tos};
  if (wanted.source.address.is_wildcard()) {
    const auto source = node_.addresses->source_for(wanted.destination.address);
    if (!source)
      return refuse(wanted, outcome::refused_no_route);
    wanted.source.address = *source;
  }
  if (const auto first = join(wanted))
    grant(*first);
}

void flow_router::on(const route_released& message) {
  if (const auto* claim = order_.find(message.sender, message.destination);
      claim != nullptr && claim->flow == message.flow)
    leave(*claim);
}

void flow_router::restore(const route_wanted& flow) {
  join({flow.sender, flow.flow, flow.source, flow.destination, flow.tos});
}

void flow_router::release_all(socket_id socket) {
  for (const auto& claim : order_.claims_of(socket))
    leave(claim);
}

void flow_router::forget_if_unused(const ip_address& address) {
  if (!flows_to_.contains(address))
    destinations_.forget_if_unmet(address);
}

std::optional<flow_order::claim> flow_router::join(const flow_order::claim& wanted) {
  if (order_.find(wanted.socket, wanted.destination) == nullptr)
    ++flows_to_[wanted.destination.address];
  return order_.join(wanted);
}

void flow_router::grant(const flow_order::claim& claim) {
  const auto& source = claim.source.address;
  const auto& destination = claim.destination.address;
  connection_actor connection;
  if (!node_.addresses->owns(destination)) {
    if (source.is_loopback() && !destination.is_loopback() &&
        !node_.settings.dial_instead.contains(destination))
      return refuse(claim, outcome::refused_no_route);
    const auto account = sockets_.account_of(claim.socket);
    if (!account) // The socket has ended, and its claims are being given up.
      return;
    if (!node_.admit(destination, account->user()))
      return refuse(claim, outcome::refused_no_route);
    const auto wanted = sockets_.connection_class(claim.socket, claim.tos);
    auto found = destinations_.connect({source, destination, peers_.class_for(destination, wanted)},
                                       account);
    if (const auto* refusal = std::get_if<outcome>(&found))
      return refuse(claim, *refusal);
    connection = std::get<connection_actor>(std::move(found));
  }
  rt::tell(
      sockets_.by_id(claim.socket),
      route_granted{claim.flow, source, std::move(connection), {}, peers_.has_met(destination)});
}

// The socket gives the claim up in turn.
void flow_router::refuse(const flow_order::claim& claim, outcome why) {
  rt::tell(sockets_.by_id(claim.socket), route_granted{.flow = claim.flow, .refusal = why});
}

void flow_router::leave(const flow_order::claim& claim) {
  const auto destination = claim.destination; // The claim is about to go.
  if (const auto next = order_.leave(claim.socket, destination))
    grant(*next);
  if (--flows_to_.at(destination.address) == 0) {
    flows_to_.erase(destination.address);
    destinations_.forget_if_unmet(destination.address);
  }
}

} // namespace rdsd
