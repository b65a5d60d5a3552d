#pragma once

#include "api/base/address.hpp"
#include "api/base/datagram.hpp"
#include "transport/protocol/frames.hpp"
#include "transport/protocol/transport_kind.hpp"

#include <optional>
#include <string>
#include <vector>

namespace rdsd {

struct flow_status {
  endpoint destination;
  std::uint64_t datagrams = 0;
  std::uint64_t bytes = 0;
  std::string_view state;
};

struct socket_status {
  socket_id id{};
  std::optional<endpoint> bound;
  int pid = 0;
  bool lingering = false;
  bool congested = false;
  std::uint64_t send_buffer_bytes = 0;
  std::uint64_t receive_buffer_bytes = 0;
  std::uint64_t unacknowledged_datagrams = 0;
  std::uint64_t unread_datagrams = 0;
  std::uint64_t unread_bytes = 0;
  /// The addresses that its congestion holds back.
  std::vector<ip_address> held_senders;
  /// Some of those with datagrams outstanding.
  std::vector<flow_status> flows;
};

struct connection_status {
  connection_key key;
  bool up = false;
  sequence sent = 0;
  sequence acknowledged = 0;
  sequence received = 0;
  std::uint64_t waiting_datagrams = 0;
  std::size_t refusals_kept = 0;
  std::vector<std::uint16_t> congested_ports;
};

struct link_status {
  std::uint64_t id = 0;
  ip_address peer;
  transport_kind transport = transport_kind::tcp;
  bool dialed = false;
  endpoint local;
  endpoint remote;
  /// Why it is not an RDMA link, if that would have been preferred.
  std::string fallback_reason;
};

struct peer_status {
  std::vector<ip_address> addresses;
  std::uint64_t node_id = 0;
  std::uint64_t incarnation = 0;
  bool dialing = false;
  std::string last_error;
  std::optional<link_status> link;
};

struct node_status {
  std::vector<socket_status> sockets;
  std::vector<connection_status> connections;
  std::vector<peer_status> peers;
};

} // namespace rdsd
