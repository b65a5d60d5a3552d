// One situation each, staged on two simulated nodes.
#include "tests/sim/two_nodes.hpp"

namespace rdsd::sim {
namespace {

using acks = two_nodes;
using reconnect = two_nodes;
using congestion = two_nodes;
using closing = two_nodes;
using cancelling = two_nodes;
using bad_input = two_nodes;
using routing = two_nodes;

TEST_F(acks, a_lone_datagram_is_acknowledged_after_the_delay) {
  link_up();
  a.send(b.name(), "", 7);
  net.settle();
  EXPECT_THAT(b.receive_all(), ElementsAre(""));
  EXPECT_THAT(a.events(), IsEmpty());
  net.run_for(1ms);
  EXPECT_THAT(a.events(), ElementsAre("acknowledged 1 up to 7"));
}

TEST_F(acks, a_flush_does_not_wait_for_the_delay) {
  link_up();
  a.send(b.name(), "x");
  net.settle();
  auto pending = a.sending().flush({});
  EXPECT_FALSE(a.sending().reached(pending));
  net.settle();
  EXPECT_TRUE(a.sending().reached(pending));
}

TEST_F(acks, ride_on_replies) {
  link_up();
  const auto bare = net.count(1, counter::bare_acks_sent);
  a.send(b.name(), "question");
  net.settle();
  b.send(a.name(), "answer");
  net.settle();
  EXPECT_EQ(a.outstanding(), 0U);
  net.run_for(1s);
  EXPECT_EQ(net.count(1, counter::bare_acks_sent), bare);
}

TEST_F(acks, never_cover_a_datagram_whose_last_byte_is_missing) {
  auto& line = link_up();
  line.capacity = 4U << 20;
  line.ends[0].held = true;
  a.send(b.name(), test::pattern(1U << 20));
  net.settle();
  line.ends[0].held = false;
  line.carry(0, line.ends[0].outgoing.size() - 33); // All but the last byte and the ack frame.
  line.ends[0].held = true;
  net.run_for(500ms);
  EXPECT_EQ(a.outstanding(), 1U);
  EXPECT_FALSE(b.polls_readable());
  line.ends[0].held = false;
  net.run_for(1ms);
  EXPECT_EQ(a.outstanding(), 0U);
}

TEST_F(reconnect, a_datagram_whose_ack_was_lost_is_delivered_once) {
  auto& line = link_up();
  line.ends[1].held = true;
  a.send(b.name(), "hello", 1);
  net.run_for(10ms);
  line.cut();
  net.run_for(1s);
  EXPECT_THAT(b.receive_all(), ElementsAre("hello"));
  EXPECT_THAT(a.events(), ElementsAre("acknowledged 1 up to 1"));
  EXPECT_EQ(net.count(0, counter::peer_restarts), 0U);
}

TEST_F(reconnect, a_break_at_any_byte_loses_and_repeats_nothing) {
  link_up();
  const std::vector<std::string> sent{"one", "", test::pattern(300'000), "two"};
  // Every byte of the small frames and the first fragment's header, then around each boundary.
  std::vector<std::size_t> places;
  for (const std::size_t near : {0U, 131'100U, 262'200U, 300'100U})
    for (std::size_t place = near; place < near + 130; ++place)
      places.push_back(place);
  for (const auto place : places) {
    const auto line = net.wires().at(0);
    line->capacity = 1U << 20;
    line->ends[0].held = true;
    for (const auto& payload : sent)
      a.send(b.name(), payload);
    net.settle();
    line->ends[0].held = false;
    line->carry(0, place);
    line->cut();
    net.run_for(200ms);
    ASSERT_TRUE(b.receive_all() == sent) << place;
    ASSERT_EQ(a.outstanding(), 0U) << place;
  }
}

TEST_F(reconnect, a_refusal_survives_it) {
  auto& line = link_up();
  line.ends[1].held = true;
  a.send(nobody, "lost", 1);
  net.settle();
  a.send(b.name(), "found", 2);
  net.run_for(10ms);
  auto& latecomer = net.bind(1, nobody.port);
  line.cut();
  net.run_for(1s);
  EXPECT_THAT(a.events(), testing::UnorderedElementsAre("no socket 1", "acknowledged 1 up to 2"));
  EXPECT_THAT(latecomer.receive_all(), IsEmpty());
}

TEST_F(reconnect, a_restarted_peer_leaves_in_doubt_only_what_had_left) {
  auto& line = link_up();
  line.ends[1].held = true;
  a.send(b.name(), "had left", 1);
  net.settle();
  net.set_reachable(1, false);
  net.reboot(1);
  net.run_for(3s); // The sender probes the silent link, and finds it gone.
  a.send(b.name(), "waited", 2);
  auto& successor = net.bind(1, 4000);
  net.set_reachable(1, true);
  net.run_for(2s);
  EXPECT_THAT(a.events(), ElementsAre("in doubt (peer restarted) 1", "acknowledged 1 up to 2"));
  EXPECT_THAT(successor.receive_all(), ElementsAre("waited"));
  EXPECT_EQ(net.count(0, counter::peer_restarts), 1U);
}

TEST_F(reconnect, a_link_that_goes_silent_between_hello_and_sync_is_given_up) {
  a.send(b.name(), "patient");
  while (net.count(1, counter::links_established) == 0)
    net.step();
  net.settle_actors(1);
  const auto line = net.wires().at(0);
  line->carry(1, SIZE_MAX);
  line->ends[1].held = true;
  net.settle();
  line->severed = true;
  net.run_for(5s);
  EXPECT_THAT(b.receive_all(), ElementsAre("patient"));
}

TEST_F(reconnect, backs_off_to_about_once_a_second) {
  net.set_reachable(1, false);
  a.send(b.name(), "patient");
  net.run_for(60s);
  EXPECT_THAT(net.count(0, counter::dials_failed),
              testing::AllOf(testing::Gt(60U), testing::Lt(130U)));
  net.set_reachable(1, true);
  net.run_for(1s);
  EXPECT_THAT(b.receive_all(), ElementsAre("patient"));
}

TEST(dialing, from_both_sides_at_once_ends_in_one_link) {
  test::for_each_seed(200, [](std::uint64_t seed) {
    cluster net{2, seed};
    auto& a = net.bind(0, 4000);
    auto& b = net.bind(1, 4000);
    a.send(b.name(), "from a");
    b.send(a.name(), "from b");
    for (int i = 0; i < 600; ++i)
      net.step();
    net.run_for(100ms);
    EXPECT_EQ(net.wires().size(), 1U);
    EXPECT_THAT(a.receive_all(), ElementsAre("from b"));
    EXPECT_THAT(b.receive_all(), ElementsAre("from a"));
  });
}

TEST_F(congestion, holds_up_one_port_only_and_clears_when_it_is_read) {
  auto& other = net.bind(1, 4001);
  const auto sent = congest(a, b);
  EXPECT_EQ(sent, 5U);
  a.events();
  EXPECT_EQ(a.send(other.name(), "passes"), admission::accepted);
  net.run_for(10ms);
  EXPECT_THAT(other.receive_all(), ElementsAre("passes"));
  EXPECT_EQ(a.send(b.name(), "x"), admission::congested);
  EXPECT_TRUE(a.polls_writable());
  EXPECT_EQ(a.send(b.name(), "x"), admission::congested);
  EXPECT_FALSE(a.polls_writable());
  a.events();
  EXPECT_EQ(b.receive_all().size(), sent);
  net.settle();
  EXPECT_TRUE(a.polls_writable());
  EXPECT_THAT(a.events(), ElementsAre("writable"));
}

TEST_F(congestion, survives_a_reset_and_ends_with_the_reader) {
  congest(a, b);
  net.wires().at(0)->cut();
  net.run_for(1s);
  EXPECT_EQ(a.send(b.name(), "x"), admission::congested);
  b.close();
  net.settle();
  EXPECT_EQ(a.send(b.name(), "x"), admission::accepted);
  EXPECT_EQ(net.count(1, counter::datagrams_unread_at_close), 5U);
}

TEST_F(congestion, works_within_one_node) {
  auto& reader = net.bind(0, 4001);
  const auto sent = congest(a, reader);
  EXPECT_EQ(reader.receive_all().size(), sent);
  net.settle();
  EXPECT_EQ(a.send(reader.name(), "x"), admission::accepted);
}

TEST_F(congestion, a_burst_beyond_the_cap_is_sent_again_in_order) {
  b.set_buffers(4096, 4096);
  std::vector<std::string> sent;
  for (std::size_t i = 0; i < 500; ++i)
    a.send(b.name(), sent.emplace_back(test::pattern(1000, i)));
  std::vector<std::string> got;
  for (int round = 0; round < 500 && got.size() < sent.size(); ++round) {
    net.run_for(10ms);
    const auto some = b.receive_all();
    EXPECT_LE(some.size(), 9U) << "twice the buffer, and one more";
    got.insert(got.end(), some.begin(), some.end());
  }
  EXPECT_TRUE(got == sent);
  EXPECT_GT(net.count(1, counter::refusals_busy), 0U);
}

TEST_F(closing, a_ports_new_owner_queues_behind_the_old) {
  net.set_reachable(1, false);
  a.send(b.name(), "old");
  a.close();
  auto& successor = net.bind(0, 4000);
  ASSERT_TRUE(successor.is_bound());
  successor.send(b.name(), "new");
  net.run_for(20s);
  net.set_reachable(1, true);
  net.run_for(2s);
  const auto first = b.receive();
  const auto second = b.receive();
  ASSERT_TRUE(first && second);
  EXPECT_EQ(first->payload + second->payload, "oldnew");
  EXPECT_NE(first->sender, second->sender);
  EXPECT_EQ(net.count_actors(0, "socket"), 1U);
}

TEST_F(closing, lingering_ends_after_30_seconds_and_leaves_nothing_behind) {
  net.set_reachable(1, false);
  a.send(b.name(), "too late");
  a.close();
  net.run_for(29s);
  EXPECT_EQ(net.count_actors(0, "socket"), 1U);
  net.run_for(2s);
  for (const auto* kind : {"socket", "connection", "ack machine", "link group", "link"})
    EXPECT_EQ(net.count_actors(0, kind), 0U) << kind;
}

TEST_F(cancelling, refuses_what_had_not_left) {
  net.set_reachable(1, false);
  a.send(b.name(), "never", 1);
  net.run_for(1s);
  a.sending().cancel(b.name());
  a.send(b.name(), "later", 2);
  net.set_reachable(1, true);
  net.run_for(2s);
  EXPECT_THAT(a.events(), ElementsAre("cancelled 1", "acknowledged 1 up to 2"));
  EXPECT_THAT(b.receive_all(), ElementsAre("later"));
}

TEST_F(cancelling, frees_space_that_a_stuck_link_was_reading) {
  auto& line = link_up();
  line.capacity = 4096;
  line.ends[0].held = true;
  const auto first = test::pattern(100'000, 1);
  a.send(b.name(), first, 1);
  net.settle();
  a.sending().cancel(b.name());
  net.settle();
  EXPECT_THAT(a.events(), ElementsAre("in doubt (cancelled) 1"));
  const auto second = test::pattern(100'000, 2); // It takes the same pages.
  a.send(b.name(), second, 2);
  line.ends[0].held = false;
  net.run_for(10ms);
  EXPECT_TRUE(b.receive_all() == (std::vector{first, second}));
}

TEST_F(routing, pings_are_answered_from_port_0) {
  for (const std::size_t node : {0U, 1U}) {
    const endpoint target{cluster::address(node), ping_port};
    a.send(target, "ping");
    net.run_for(10ms);
    const auto pong = a.receive();
    ASSERT_TRUE(pong);
    EXPECT_EQ(pong->source, target);
    EXPECT_EQ(pong->payload, "");
    EXPECT_EQ(a.outstanding(), 0U);
  }
}

TEST_F(routing, two_addresses_of_one_peer_share_a_group) {
  auto& anywhere = net.open(1, {b.name().address.wildcard(), 4001});
  net.settle();
  a.send({cluster::address(1, 0), 4001}, "x");
  a.send({cluster::address(1, 1), 4001}, "x");
  net.run_for(1s);
  EXPECT_THAT(anywhere.receive_all(), ElementsAre("x", "x"));
  EXPECT_EQ(net.count_actors(0, "connection"), 2U);
  EXPECT_EQ(net.count_actors(0, "link group"), 1U);
}

TEST_F(routing, a_destination_that_no_address_reaches_is_refused) {
  auto& anywhere = net.open(0, {a.name().address.wildcard(), 4001});
  net.settle();
  anywhere.send({cluster::address(1, 9), 4000}, "x", 1);
  net.settle();
  EXPECT_THAT(anywhere.events(), ElementsAre("no route 1"));
}

TEST_F(bad_input, garbage_on_a_link_costs_that_link_only) {
  link_up().ends[1].incoming = std::string(64, '\xff');
  a.send(b.name(), "after");
  net.run_for(1s);
  EXPECT_EQ(net.count(1, counter::malformed_frames), 1U);
  EXPECT_THAT(b.receive_all(), ElementsAre("after"));
}

TEST(bad_channel, costs_that_client_only_whatever_it_holds) {
  std::uint64_t dropped = 0;
  test::for_each_seed(300, [&](std::uint64_t seed) {
    cluster net{2, seed};
    auto& dice = net.dice();
    auto& vandal = net.bind(0, 4000);
    auto& bystander = net.bind(0, 4001);
    auto& sink = net.bind(dice.below(2U), 4002);
    auto& far = net.bind(1, 4001);
    for (int i = 0; i < 20; ++i)
      vandal.send(sink.name(), test::pattern(dice.magnitude(15)));
    sink.send(vandal.name(), "for the vandal");
    auto& state = vandal.state();
    const std::array<std::pair<void*, std::size_t>, 4> targets{
        {{&state.send.slots, sizeof(channel::flow_slot)},
         {vandal.memory().send_area().at(channel::page_bytes), 64},
         {&state.receive.head, sizeof state.receive.head},
         {&state.send.sent_charge, 16}}};
    for (int round = 0; round < 8; ++round) {
      for (auto steps = dice.magnitude(6); steps > 0; --steps)
        net.step();
      const auto [start, size] = dice.pick(targets);
      static_cast<std::uint8_t*>(start)[dice.below(size)] = dice.below<std::uint8_t>(255);
      state.send.changed.add(0);
      vandal.ring();
    }
    bystander.send(far.name(), "unharmed");
    net.run_for(100ms);
    EXPECT_THAT(far.receive_all(), testing::Contains("unharmed"));
    EXPECT_EQ(net.count(1, counter::malformed_frames), 0U);
    dropped += net.count(0, counter::corrupt_channels);
    if (vandal.kernel()->dropped) {
      EXPECT_TRUE(net.bind(0, 4000).is_bound());
    }
  });
  EXPECT_GT(dropped, 0U);
}

} // namespace
} // namespace rdsd::sim
