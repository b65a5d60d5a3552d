#pragma once

#include "actors/connection/connection_receiver.hpp"
#include "actors/connection/connection_sender.hpp"
#include "transport/protocol/traffic_meter.hpp"

namespace rdsd {

/// What a connection actor lends to the parts that speak for it, one for each dialect.
struct connection_parts {
  rt::self<connection_actor> self;
  node_context& node;
  const connection_key& key;
  std::uint64_t epoch;
  connection_sender& sender;
  connection_receiver& receiver;
  const ack_actor& acks;
  std::uint64_t& packet_number;
  /// A sender is waiting for the acks of what is in flight.
  const bool& hurry;
  traffic_meter& meter;
};

} // namespace rdsd
