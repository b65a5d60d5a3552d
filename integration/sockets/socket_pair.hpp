#pragma once

#include "integration/harness/background.hpp"
#include "integration/harness/traffic.hpp"

#include <gtest/gtest.h>

namespace rdsd::harness {

/// Two bound sockets of one node.
class socket_pair : public testing::Test {
protected:
  /// Returns once the datagram is in the receiver's socket.
  void deliver(std::string_view payload) const {
    sender.send(port, payload);
    ASSERT_EQ(sender.flush_to(port), 0);
  }

  /// Sends to `to` until the socket turns a datagram away, and returns how many it took.
  std::size_t fill(const endpoint& to, std::size_t datagram_bytes = 1000) const {
    const std::string payload(datagram_bytes, 'f');
    std::size_t count = 0;
    while (sender.try_send(to, payload) == 0 && count < 1'000'000)
      ++count;
    return count;
  }

  node home;
  client sender{home};
  client receiver{home};
  endpoint port = receiver.name();
  /// No node runs there, so datagrams to it wait.
  endpoint dead{fresh_loopback_address(), 4000};
};

} // namespace rdsd::harness
