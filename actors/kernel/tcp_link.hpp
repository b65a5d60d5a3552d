#pragma once

#include "actors/node_context.hpp"

namespace rdsd {

/// A TCP connection whose first frame has shown that a kernel is at the other end.
struct kernel_stream {
  unique_fd socket;
  /// RDS's addresses. They differ from TCP's only where a setting has redirected the dial.
  address_pair ends;
  endpoint local;
  endpoint remote;
  /// What has been read from it.
  std::vector<std::byte> start;
  /// Empty if it was accepted.
  rt::envelope<dial_ended> dial;
};

void spawn_kernel_tcp_link(node_context& node, kernel_stream stream);

} // namespace rdsd
