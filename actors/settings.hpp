#pragma once

#include "api/base/address.hpp"
#include "transport/protocol/hello.hpp"

#include <chrono>
#include <map>
#include <string>
#include <vector>

namespace rdsd {

enum class transport_choice : std::uint8_t { automatic, tcp, rdma };

/// What the operator decides about a node. It does not change while the node runs.
struct node_settings {
  /// Empty for every local address.
  std::vector<ip_address> addresses;
  std::string socket_path;
  transport_choice transport = transport_choice::automatic;
  std::uint16_t listen_port = tcp_port;
  /// Where to dial a peer over TCP, if not at its own address and the usual port.
  std::map<ip_address, endpoint> dial_instead;
  /// For a link to connect and exchange hellos.
  std::chrono::milliseconds connect_timeout{3000};
  std::chrono::microseconds poll_window{50};
  /// The most memory that RDMA links may register, all together.
  std::size_t rdma_memory_bytes = std::size_t{256} << 20;
  /// Listen only on addresses that get bound, and exit after `idle_exit` without a client.
  bool on_demand = false;
  std::chrono::milliseconds idle_exit{5000};
};

} // namespace rdsd
