// What connections that never prove anything can take from a node.
#include "integration/harness/verdict.hpp"
#include "integration/security/support.hpp"
#include "transport/security/keyring.hpp"
#include "transport/security/link_opening.hpp"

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

  /// What a peer says up to its first TLS message, as an onlooker could replay it. Then `size`
  /// bytes of a record that is as long as can be.
  std::vector<std::byte> replay_with_filler(std::size_t size) const {
    link_opening peer{
        {value_of(keyring::of(value_of(read_key_file(keys.path()))))},
        hello{.incarnation = 1, .from = fresh_loopback_address(), .to = target.address()}};
    auto said = peer.take_output();
    value_of(peer.take(encode(key_choice{key_verdict::chosen, key})));
    std::ranges::copy(peer.take_output(), std::back_inserter(said));
    std::ranges::copy(std::as_bytes(std::span{"\x17\x03\x03\x40\x00", 5}),
                      std::back_inserter(said));
    said.resize(said.size() + size);
    return said;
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
  const auto link = tcp_connect(fresh_loopback_address(), guard.target.at(tcp_port));
  say(link, guard.replay_with_filler(link_opening::max_input_bytes));
  EXPECT_TRUE(is_closed_by_peer(link.get()));
  EXPECT_THAT(guard.target.log(), HasSubstr("the handshake is too long"));
}

TEST(stranger, in_the_middle_of_a_handshake_holds_little_memory) {
  const guarded_node guard{"600000"};
  const auto said = guard.replay_with_filler(link_opening::max_input_bytes - 1024);
  const auto private_bytes = [&] { return memory_bytes(guard.target.process().pid(), "RssAnon"); };
  const auto before = private_bytes();
  std::vector<unique_fd> held;
  while (held.size() < 200) {
    say(held.emplace_back(tcp_connect(fresh_loopback_address(), guard.target.at(tcp_port))), said);
    ASSERT_TRUE(polls(held.back().get(), POLLIN));
  }
  EXPECT_EQ(guard.target.counter("links_rejected"), 0U);
  const auto each = (private_bytes() - before) / held.size();
  EXPECT_TRUE(is_sanitized || each <= 80U << 10) << each << " bytes each";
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
