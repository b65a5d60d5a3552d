// What connections that never prove anything can take from a node.
#include "integration/security/support.hpp"

#include <poll.h>

namespace rdsd::harness {
namespace {

class guarded_node {
public:
  explicit guarded_node(const std::string& connect_timeout, unsigned descriptor_limit = 0)
      : target({.flags = keys.flags({"--connect-timeout", connect_timeout}),
                .descriptor_limit = descriptor_limit}) {}

  /// A connection that has begun the handshake, as anybody can who has seen the key's id.
  unique_fd begin_handshake(const ip_address& from) const {
    auto link = tcp_connect(from, target.at(tcp_port));
    say(link, encode(hello{.incarnation = 1, .from = from, .to = target.address()}, {{key}}));
    return link;
  }

  const key_file keys;
  const node target;
  const key_id key{
      std::stoull(target.status().at("node").at("keys").at(0).get<std::string>(), nullptr, 16)};
};

TEST(stranger, is_dropped_after_the_connect_timeout_although_it_keeps_talking) {
  const guarded_node guard{"200"};
  const auto link = guard.begin_handshake(fresh_loopback_address());
  // The start of a first message of 4000 bytes.
  say(link, std::as_bytes(std::span{"\x16\x03\x01\x0f\xa4\x01\x00\x0f\xa0", 9}));
  wait_for("the node to hang up", [&] {
    say(link, std::as_bytes(std::span{"x", 1}));
    return polls(link.get(), POLLRDHUP, std::chrono::milliseconds{20});
  });
  EXPECT_THAT(guard.target.log(), HasSubstr("no hello within 200 ms"));
}

TEST(stranger, that_was_refused_and_does_not_leave_is_dropped) {
  const guarded_node guard{"200"};
  const auto from = fresh_loopback_address();
  const auto link = tcp_connect(from, guard.target.at(tcp_port));
  say(link, encode(hello{.incarnation = 1, .from = from, .to = guard.target.address()}));
  EXPECT_TRUE(is_closed_by_peer(link.get()));
  EXPECT_THAT(guard.target.log(), HasSubstr("the peer has no key"));
}

TEST(stranger, that_sends_more_than_a_handshake_is_dropped_at_once) {
  const guarded_node guard{"600000"};
  const auto link = guard.begin_handshake(fresh_loopback_address());
  say(link, std::vector<std::byte>(64U << 10, std::byte{0x16}));
  EXPECT_TRUE(is_closed_by_peer(link.get()));
  EXPECT_EQ(guard.target.counter("malformed_frames"), 1U);
}

TEST(stranger, at_one_address_cannot_crowd_out_a_peer) {
  const guarded_node guard{"600000", 512};
  const auto from = fresh_loopback_address();
  std::vector<unique_fd> held;
  while (held.size() < 200)
    held.push_back(guard.begin_handshake(from));
  guard.target.await_counter("links_rejected", 200 - 64);
  const node peer{{.flags = guard.keys.flags()}};
  warm_up(client{peer}, client{guard.target});
  EXPECT_EQ(guard.target.counter("links_rejected"), 200U - 64);
}

TEST(stranger, at_many_addresses_leaves_clients_and_peers_their_descriptors) {
  const guarded_node guard{"600000", 128};
  const node peer{{.flags = guard.keys.flags()}};
  const client near{guard.target};
  const client far{peer};
  warm_up(far, near);
  std::vector<unique_fd> held;
  while (held.size() < 200)
    held.push_back(guard.begin_handshake(fresh_loopback_address()));
  guard.target.await_counter("links_rejected", 200 - (128 / 4));
  warm_up(far, client{guard.target});
  const node newcomer{{.flags = guard.keys.flags()}};
  warm_up(near, client{newcomer});
  EXPECT_EQ(guard.target.counter("links_lost"), 0U);

  held.clear();
  const node caller{{.flags = guard.keys.flags()}};
  warm_up(client{caller}, near);
}

} // namespace
} // namespace rdsd::harness
