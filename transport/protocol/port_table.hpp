#pragma once

#include "api/base/address.hpp"
#include "api/base/datagram.hpp"

#include <map>
#include <optional>
#include <vector>

namespace rdsd {

/// Which socket holds which port of a node. A wildcard holds its port on all addresses of its
/// family.
class port_table {
public:
  /// Port 0 is for pings, and port 1 for questions to the node and for Linux's probes.
  static constexpr std::uint16_t first_port = 2;

  /// The socket that gets datagrams for `destination`.
  std::optional<socket_id> receiver(const endpoint& destination) const;
  /// The sockets that keep another from binding `where`.
  std::vector<socket_id> rivals(const endpoint& where) const;
  /// A port that is free on `address`. The search starts where `random` says.
  std::optional<std::uint16_t> free_port(const ip_address& address, std::uint64_t random) const;

  void bind(const endpoint& where, socket_id socket) { holders_[key_of(where)] = socket; }
  void release(const endpoint& where) { holders_.erase(key_of(where)); }

private:
  using key = std::pair<std::uint16_t, ip_address>;
  static key key_of(const endpoint& where) { return {where.port, where.address}; }

  std::map<key, socket_id> holders_;
};

} // namespace rdsd
