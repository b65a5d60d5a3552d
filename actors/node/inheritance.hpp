#pragma once

#include "actors/messages.hpp"
#include "api/channel/node/send_reader.hpp"
#include "transport/journal/image.hpp"

namespace rdsd {

/// A flow that has datagrams without an outcome.
struct inherited_route {
  flow_id id{};
  endpoint destination;
  /// Set if some of them have numbers: whose, and up to which index. Otherwise a grant follows.
  connection_actor connection;
  ip_address source_address;
  std::uint32_t offered = 0;
  std::uint8_t traffic_class = 0;
};

/// What a socket actor starts with in a daemon that has taken over from another.
struct socket_inheritance {
  channel::send_reader reader;
  std::optional<endpoint> bound;
  std::uint32_t received = 0;
  std::vector<inherited_route> routes;
  /// Set by the node, if it is bound.
  standing place;
};

/// A flow's numbered datagrams, and the epoch of the connection that numbered them.
struct numbered_flow {
  std::uint64_t connection = 0;
  std::vector<inherited_run> runs;
};

/// Writes into a socket's channel the outcomes that only the journal has, and works out which of
/// its datagrams have numbers, by slot. Fails if the channel is corrupt.
result<std::map<std::uint32_t, numbered_flow>>
redo_outcomes(const journal::image& journal, const journal::socket_image& socket,
              const std::shared_ptr<channel::mapping>& memory, channel::send_reader& reader);

} // namespace rdsd
