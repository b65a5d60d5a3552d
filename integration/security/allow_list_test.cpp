// A node with --allow-peer has nothing to do with other addresses, however they come up.
#include "integration/security/support.hpp"

namespace rdsd::harness {
namespace {

struct allow_list : testing::Test {
  const ip_address unlisted = fresh_loopback_address();
  const node listed{{.addresses = {fresh_loopback_address(), unlisted}}};
  const node guarded{{.flags = {"--allow-peer", to_string(listed.address())}}};
  const client inside{guarded};
};

TEST_F(allow_list, lets_its_peers_and_its_own_sockets_talk) {
  warm_up(inside, client{listed});
  warm_up(client{listed}, inside);
  warm_up(inside, client{guarded});
  // The peer's other rail is not taken up.
  EXPECT_THAT(guarded.column("links", "peer"), ElementsAre(to_string(listed.address())));
  EXPECT_THAT(guarded.column("links_down", "peer"), ElementsAre());
}

TEST_F(allow_list, closes_a_connection_from_elsewhere_whatever_it_claims) {
  const auto stranger = fresh_loopback_address();
  const auto link = tcp_connect(stranger, guarded.at(tcp_port));
  say(link, encode(hello{.incarnation = 1, .from = listed.address(), .to = guarded.address()}));
  EXPECT_TRUE(is_closed_by_peer(link.get()));
  EXPECT_THAT(guarded.log(), HasSubstr(to_string(stranger) + " is not listed with --allow-peer"));
  EXPECT_EQ(guarded.counter("addresses_refused"), 1U);
  EXPECT_THAT(guarded.column("peers", "state"), ElementsAre());
}

TEST_F(allow_list, keeps_a_caller_waiting_since_a_kernel_would_come_straight_back) {
  const auto start = std::chrono::steady_clock::now();
  const auto link = tcp_connect(fresh_loopback_address(), guarded.at(tcp_port));
  EXPECT_TRUE(is_closed_by_peer(link.get()));
  EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::milliseconds{250});
}

TEST_F(allow_list, lets_no_listed_address_say_hello_for_another) {
  const auto link = tcp_connect(listed.address(), guarded.at(tcp_port));
  say(link, encode(hello{.incarnation = 1, .from = unlisted, .to = guarded.address()}));
  EXPECT_TRUE(is_closed_by_peer(link.get()));
  EXPECT_EQ(guarded.counter("links_established"), 0U);
}

TEST_F(allow_list, refuses_a_datagram_to_elsewhere_at_once) {
  inside.enable_events();
  inside.send({unlisted, 4000}, "leak", 1);
  EXPECT_THAT(take_outcomes(inside, 1).at({unlisted, 4000}), ElementsAre("#1 refused: no route"));
  EXPECT_THAT(guarded.column("peers", "state"), ElementsAre());
}

TEST_F(allow_list, takes_nothing_from_a_peers_other_address_and_goes_on_with_the_listed_one) {
  numbered_client allowed{listed};
  numbered_client receiver{guarded};
  allowed.send_next(receiver.name());
  receiver.receive_next();
  const client other{listed, {unlisted, 0}};
  other.send(inside.name(), "smuggled");
  guarded.await_counter("addresses_refused", 1);
  for (int i = 0; i < 50; ++i) {
    allowed.send_next(receiver.name());
    receiver.receive_next();
  }
  EXPECT_FALSE(inside.try_receive());
  EXPECT_EQ(guarded.counter("links_lost"), 0U);
}

TEST(allow_list_that_shrinks, stops_dialing_a_peer_that_the_last_daemon_had) {
  node a;
  const node b;
  const client sender{a};
  const client receiver{b};
  warm_up(sender, receiver);
  a.options().flags = {"--allow-peer", to_string(fresh_loopback_address())};
  a.restart(SIGTERM);
  a.await_column("peers", "last_error",
                 {to_string(b.address()) + " is not listed with --allow-peer"});
  EXPECT_EQ(a.counter("links_established"), 0U);
}

} // namespace
} // namespace rdsd::harness
