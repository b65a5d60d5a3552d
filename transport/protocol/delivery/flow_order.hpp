#pragma once

#include "api/base/address.hpp"
#include "transport/protocol/delivery/datagram_source.hpp"

#include <map>
#include <optional>
#include <vector>

namespace rdsd {

/// Makes a port's new owner queue behind what earlier ones left lingering, per destination, so that
/// a receiver sees the datagrams of one source port in the order in which they were sent.
class flow_order {
public:
  struct claim {
    socket_id socket{};
    flow_id flow{};
    endpoint source;
    endpoint destination;
    std::uint8_t tos = 0;
  };

  /// Returns the claim if it may go ahead now. A socket that is in line for the destination keeps
  /// its place and its source, under the new flow id.
  std::optional<claim> join(const claim& wanted);
  /// Returns the claim that may now go ahead, if any.
  std::optional<claim> leave(socket_id socket, const endpoint& destination);

  const claim* find(socket_id socket, const endpoint& destination) const;
  std::vector<claim> claims_of(socket_id socket) const;

private:
  std::map<std::pair<socket_id, endpoint>, claim> claims_;
  /// By source and destination.
  std::map<std::pair<endpoint, endpoint>, std::vector<socket_id>> lines_;
};

} // namespace rdsd
