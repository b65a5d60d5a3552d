#pragma once

#include "actors/node/destination_book.hpp"
#include "actors/node/peer_directory.hpp"
#include "actors/node/socket_directory.hpp"
#include "transport/protocol/delivery/flow_order.hpp"

namespace rdsd {

/// The part of the node actor that gives each flow its route, once it is that flow's turn.
class flow_router {
public:
  flow_router(node_context& node, socket_directory& sockets, peer_directory& peers,
              destination_book& destinations)
      : node_(node), sockets_(sockets), peers_(peers), destinations_(destinations) {}

  void on(const route_wanted& message);
  void on(const route_released& message);
  /// For a flow that an earlier daemon has routed.
  void restore(const route_wanted& flow);
  /// The socket has ended.
  void release_all(socket_id socket);
  /// Forgets an address at which nobody has answered, unless a flow still goes there.
  void forget_if_unused(const ip_address& address);

private:
  std::optional<flow_order::claim> join(const flow_order::claim& wanted);
  void grant(const flow_order::claim& claim);
  void refuse(const flow_order::claim& claim, outcome why);
  void leave(const flow_order::claim& claim);

  node_context& node_;
  socket_directory& sockets_;
  peer_directory& peers_;
  destination_book& destinations_;
  flow_order order_;
  std::map<ip_address, std::size_t> flows_to_;
};

} // namespace rdsd
