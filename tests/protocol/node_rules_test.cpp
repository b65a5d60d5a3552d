// Addresses, ports, the order of flows, and the choice of links.
#include "api/channel/node/look_pace.hpp"
#include "tests/support.hpp"
#include "transport/protocol/delivery/flow_order.hpp"
#include "transport/protocol/links/backoff.hpp"
#include "transport/protocol/links/link_choice.hpp"
#include "transport/protocol/placement.hpp"
#include "transport/protocol/port_table.hpp"

namespace rdsd::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(address, is_printed_as_it_is_read) {
  for (const auto* text : {"10.1.2.3:0", "[::1]:65535", "[fe80::1%1]:80"})
    EXPECT_EQ(to_string(at(text)), text);
  EXPECT_EQ(at("[::ffff:10.1.2.3]:1"), at("10.1.2.3:1"));
}

TEST(address, that_is_wrong_says_how) {
  EXPECT_THAT(complaint(endpoint::parse("10.1.2.3")), HasSubstr("lacks a port"));
  EXPECT_THAT(complaint(endpoint::parse("::1:80")), HasSubstr("[ADDR]:PORT"));
  EXPECT_THAT(complaint(endpoint::parse("10.1.2.3:65536")), HasSubstr("not a port"));
  EXPECT_THAT(complaint(endpoint::parse("10.1.2:80")), HasSubstr("not an IPv4 or IPv6"));
  EXPECT_THAT(complaint(ip_address::parse({"10.1.2.3\0junk", 13})), HasSubstr("NUL"));
}

TEST(port_table, a_wildcard_holds_its_port_in_its_own_family) {
  port_table ports;
  ports.bind(at("0.0.0.0:80"), socket_id{1});
  ports.bind(at("10.0.0.1:81"), socket_id{2});
  EXPECT_EQ(ports.receiver(at("10.9.9.9:80")), socket_id{1});
  EXPECT_FALSE(ports.receiver(at("[::1]:80")));
  EXPECT_THAT(ports.rivals(at("10.0.0.1:80")), ElementsAre(socket_id{1}));
  EXPECT_THAT(ports.rivals(at("0.0.0.0:81")), ElementsAre(socket_id{2}));
  EXPECT_THAT(ports.rivals(at("[::]:81")), IsEmpty());
  EXPECT_THAT(ports.rivals(at("10.0.0.2:81")), IsEmpty());
}

TEST(port_table, hands_out_every_port_but_0_and_1) {
  port_table ports;
  const auto address = ip("10.0.0.1");
  EXPECT_GE(ports.free_port(address, 12345), 32768);
  for (std::uint32_t port = 3; port <= UINT16_MAX; ++port)
    ports.bind({address, static_cast<std::uint16_t>(port)}, socket_id{port});
  EXPECT_EQ(ports.free_port(address, UINT64_MAX), 2);
  ports.bind({address, 2}, socket_id{2});
  EXPECT_FALSE(ports.free_port(address, 0));
}

TEST(flow_order, a_later_owner_waits_only_where_the_earlier_has_something_left) {
  flow_order order;
  const auto source = at("10.0.0.1:4000");
  const auto slow = at("10.0.0.2:80");
  EXPECT_TRUE(order.join({socket_id{1}, flow_id{1}, source, slow}));
  EXPECT_FALSE(order.join({socket_id{2}, flow_id{1}, source, slow}));
  EXPECT_TRUE(order.join({socket_id{2}, flow_id{2}, source, at("10.0.0.2:81")}));
  EXPECT_TRUE(order.join({socket_id{1}, flow_id{9}, source, slow})) << "it keeps its place";
  EXPECT_EQ(order.leave(socket_id{1}, slow).value().socket, socket_id{2});
  EXPECT_EQ(order.claims_of(socket_id{2}).size(), 2U);
  EXPECT_FALSE(order.leave(socket_id{2}, slow));
}

TEST(backoff, doubles_up_to_its_limit_with_jitter) {
  backoff delays{2ms, 16ms};
  for (const auto least : {1ms, 2ms, 4ms, 8ms, 8ms})
    EXPECT_EQ(delays.next(0), least);
  EXPECT_EQ(delays.next(8000), 16ms);
  delays.reset();
  EXPECT_EQ(delays.next(0), 1ms);
}

constexpr std::uint64_t us = 20;

link_choice::candidate ours(const link_choice& choice, std::uint64_t serial, std::uint64_t peer) {
  return {serial, true, peer, choice.for_dial({.incarnation = us}, serial)};
}

link_choice::candidate theirs(std::uint64_t serial, const hello& greeting) {
  return {serial, false, greeting.incarnation, greeting};
}

TEST(link_choice, of_two_dialed_at_once_the_lower_incarnations_wins_in_either_order) {
  for (const std::uint64_t peer : {10U, 30U}) {
    link_choice one{0};
    link_choice other{0};
    const auto dialed = ours(one, 1, peer);
    const auto accepted = theirs(2, {.incarnation = peer, .dial = 1});
    ASSERT_TRUE(one.offer(dialed, 2) && other.offer(accepted, 2));
    EXPECT_EQ(one.offer(accepted, 2), peer < us);
    EXPECT_EQ(other.offer(dialed, 2), us < peer);
  }
}

TEST(link_choice, a_peer_that_knew_of_our_link_and_dialed_has_given_it_up) {
  link_choice choice{0};
  ASSERT_TRUE(choice.offer(ours(choice, 1, 30), 1));
  EXPECT_TRUE(choice.offer(
      theirs(2, {.incarnation = 30, .dial = 1, .seen_incarnation = us, .seen_dial = 1}), 2));
}

TEST(link_choice, a_peer_that_keeps_dialing_gets_through) {
  link_choice choice{0};
  ASSERT_TRUE(choice.offer(ours(choice, 1, 30), 1));
  for (std::uint64_t dial = 1; dial <= 3; ++dial)
    EXPECT_EQ(choice.offer(theirs(1 + dial, {.incarnation = 30, .dial = dial}), 1 + dial),
              dial == 3);
}

TEST(link_choice, a_restarted_peer_replaces_the_link_and_its_former_self_does_not) {
  link_choice choice{0};
  const auto delayed = ours(choice, 1, 30);
  ASSERT_TRUE(choice.offer(theirs(2, {.incarnation = 30, .dial = 7}), 2));
  EXPECT_TRUE(choice.offer(theirs(3, {.incarnation = 40, .dial = 1}), 3));
  choice.link_lost();
  EXPECT_FALSE(choice.offer(delayed, 3));
}

TEST(placement, takes_the_loops_in_turn_and_keeps_each_choice) {
  placement places{3};
  std::vector<std::size_t> chosen;
  for (const char* peer : {"10.0.0.2", "10.0.0.4", "10.0.0.2", "10.0.0.6", "10.0.0.8"})
    chosen.push_back(places.of(ip(peer)));
  EXPECT_THAT(chosen, testing::ElementsAre(0, 1, 0, 2, 0));
  EXPECT_EQ(places.of(socket_id{9}), 0U);
  EXPECT_EQ(places.of(socket_id{5}), 1U);
}

TEST(placement, is_not_filled_by_addresses_that_were_only_expected) {
  placement places{3};
  for (std::uint32_t each = 0; each < placement::max_addresses; ++each) {
    const auto address = ip_address::from(in_addr{each});
    places.expect(address, 1);
    places.stop_expecting(address);
  }
  places.expect(ip("10.0.0.3"), 2);
  EXPECT_EQ(places.of(ip("10.0.0.3")), 2U);
  places.stop_expecting(ip("10.0.0.3"));
  EXPECT_EQ(places.of(ip("10.0.0.3")), 2U);
  EXPECT_EQ(places.of(ip_address::from(in_addr{5})), 0U);
}

TEST(look_pace, spaces_the_looks_at_a_stream_and_at_nothing_slower) {
  channel::look_pace pace;
  auto now = channel::look_pace::clock::now();
  for (int i = 0; i < 100; ++i)
    pace.note(now += 1us, 1);
  EXPECT_TRUE(pace.is_due(now)) << "requests, however close together";
  pace.note(now += 1us, 10);
  EXPECT_TRUE(pace.is_due(now + 2us)) << "a short burst";
  for (int i = 0; i < 100; ++i)
    pace.note(now += 40us, 400);
  EXPECT_FALSE(pace.is_due(now + 39us));
  EXPECT_TRUE(pace.is_due(now + 40us));
  pace.excuse(now += 10ms);
  pace.note(now += 40us, 400);
  EXPECT_FALSE(pace.is_due(now + 39us)) << "a stream that had to wait for room";
  pace.note(now += 40us, 10);
  EXPECT_TRUE(pace.is_due(now));
}

} // namespace
} // namespace rdsd::test
