#pragma once

#include "integration/harness/traffic.hpp"

#include <gtest/gtest.h>

namespace rdsd::harness {

/// A client of the node under test that talks to a client of another node. Whatever the test does
/// to the first node, these two must lose nothing, and their link must stay up.
class bystanders {
public:
  explicit bystanders(const node& victim, const private_network* network = nullptr,
                      std::vector<std::string> peers_flags = {})
      : peer_({.flags = std::move(peers_flags), .network = network}), near_(victim), far_(peer_) {
    check();
  }

  /// Datagrams are left unread on the victim from each call to the next.
  void check() {
    near_.send_next(far_.name(), batch);
    far_.receive_next(batch);
    near_.receive_next(std::exchange(unread_, batch));
    far_.send_next(near_.name(), batch);
    EXPECT_EQ(near_.flush(), 0);
    EXPECT_EQ(far_.flush(), 0);
    EXPECT_EQ(peer_.counter("links_lost"), 0U);
  }

  const node& peer() const { return peer_; }

private:
  static constexpr std::size_t batch = 20;

  node peer_;
  numbered_client near_;
  numbered_client far_;
  std::size_t unread_ = 0;
};

/// Reads and drops what comes on a socket, and returns whether the other end closed it in time.
inline bool is_closed_by_peer(int fd) {
  return eventually([fd] {
    std::array<char, 4096> dropped{};
    const auto got = ::recv(fd, dropped.data(), dropped.size(), MSG_DONTWAIT);
    return got == 0 || (got < 0 && errno != EAGAIN);
  });
}

} // namespace rdsd::harness
