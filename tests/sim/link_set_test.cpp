// How two groups come to hold the same links, and what operators do with them.
#include "tests/sim/two_rails.hpp"

namespace rdsd::sim {
namespace {

struct steering : testing::Test, two_rails {
  steering() { meet(); }
};

TEST(link_group, is_complete_within_two_seconds_of_first_contact) {
  test::for_each_seed(8, [](std::uint64_t seed) {
    two_rails pair{seed};
    pair.meet();
    for (const std::size_t node : {0U, 1U}) {
      EXPECT_THAT(pair.links(node), ElementsAre("0 tcp active", "1 tcp standby"));
      EXPECT_EQ(pair.peer_of(node).level, redundancy::symmetric);
    }
    EXPECT_EQ(pair.total(counter::links_established), 4U) << "no dial was wasted";
  });
}

TEST(link_group, ends_up_the_same_at_both_ends_when_both_add_and_delete_at_once) {
  test::for_each_seed(200, [](std::uint64_t seed) {
    two_rails pair{seed, {.rails = 2, .rdma = seed % 2 == 0}};
    auto& net = pair.net;
    auto& dice = net.dice();
    for (int round = 0; round < 8; ++round) {
      pair.send(0);
      pair.send(1);
      for (auto steps = dice.magnitude(10); steps > 0; --steps)
        net.step();
      const auto node = dice.below(2U);
      const auto rail = cluster::address(node, dice.below<std::uint8_t>(2));
      net.steer(node, link_mode::disabled, rail);
      for (auto steps = dice.magnitude(7); steps > 0; --steps)
        net.step();
      net.steer(node, link_mode::enabled, rail);
    }
    pair.send(0);
    net.run_for(70s);
    pair.expect_all_delivered();
    EXPECT_EQ(net.wires().size(), seed % 2 == 0 ? 4U : 2U);
    EXPECT_EQ(pair.links(0), pair.links(1));
    EXPECT_THAT(pair.links(0), testing::Each(testing::Not(HasSubstr("down"))));
  });
}

TEST(link_group, keeps_data_off_a_link_until_it_is_vouched_for_on_another) {
  two_rails pair;
  pair.net.set_muted(0, 1, true);
  pair.meet();
  pair.net.steer(0, link_mode::drained, cluster::address(0, 0));
  pair.net.settle();
  const auto first = pair.net.wires().at(0);
  first->ends[0].held = first->ends[1].held = true;
  pair.net.set_muted(0, 1, false);
  pair.send(0);
  pair.net.run_for(100ms);
  EXPECT_THAT(pair.links(0), ElementsAre("0 tcp active", "1 tcp confirming"));
  EXPECT_FALSE(pair.b.polls_readable());
  first->ends[0].held = first->ends[1].held = false;
  pair.net.settle();
  EXPECT_THAT(pair.links(0), ElementsAre("1 tcp active", "0 tcp drained"));
  pair.expect_all_delivered();
}

TEST(link_group, has_one_link_to_a_node_that_knows_no_groups) {
  test::for_each_seed(40, [](std::uint64_t seed) {
    two_rails pair{seed, {.rails = 2, .rdma = seed % 4 < 2, .without_groups = seed % 2}};
    pair.flow(5ms, true);
    pair.reset(0);
    pair.flow(50ms, true);
    pair.net.run_for(30s);
    pair.expect_all_delivered();
    EXPECT_EQ(pair.net.wires().size(), 1U);
    EXPECT_EQ(pair.total(counter::probes_sent), 0U);
  });
}

TEST(link_group, spreads_connections_evenly_and_drops_a_link_across_the_rails) {
  test::for_each_seed(8, [](std::uint64_t seed) {
    two_rails pair{seed};
    auto& second = pair.net.open(0, {cluster::address(0, 1), 4001});
    auto& sink = pair.net.open(1, {cluster::address(1).wildcard(), 4001});
    pair.net.settle();
    for (auto* from : {&pair.a, &second}) {
      for (const std::uint8_t network : {std::uint8_t{1}, std::uint8_t{0}}) {
        from->send({cluster::address(1, network), 4001}, "x");
        pair.net.run_for(1ms);
      }
    }
    pair.net.run_for(2s);
    EXPECT_EQ(sink.receive_all().size(), 4U);
    for (const std::size_t node : {0U, 1U}) {
      EXPECT_THAT(pair.links(node), ElementsAre("0 tcp active", "1 tcp active"));
      EXPECT_EQ(pair.link(node, 0).connections, 2U);
    }
  });
}

TEST_F(steering, draining_at_either_end_moves_traffic_and_back_with_frames_still_in_flight) {
  for (int round = 0; round < 400; ++round) {
    send(0, 8 + net.dice().magnitude(19));
    send(1, 8 + net.dice().magnitude(19));
    for (auto steps = net.dice().magnitude(7); steps > 0; --steps)
      net.step();
    const std::size_t node = round % 4 < 2 ? 0 : 1;
    net.steer(node, round % 2 == 0 ? link_mode::drained : link_mode::enabled,
              cluster::address(node, 0));
    if (round % 8 == 0)
      flow(1ms);
  }
  expect_all_delivered();
  EXPECT_GT(net.count(0, counter::connections_moved), 50U);
  EXPECT_EQ(total(counter::links_lost), 0U);
}

TEST_F(steering, a_connection_can_return_to_a_link_more_often_than_that_has_tags) {
  for (std::size_t round = 0; round < 2 * max_tags + 2; ++round) {
    net.steer(0, round % 2 == 0 ? link_mode::drained : link_mode::enabled, cluster::address(0, 0));
    net.run_for(1ms);
  }
  EXPECT_EQ(net.count(0, counter::connections_moved), 2 * max_tags + 2);
  EXPECT_EQ(total(counter::links_lost), 0U);
}

TEST_F(steering, leaving_a_stuck_link_frees_what_it_was_reading) {
  const auto line = net.wires().at(0);
  line->capacity = 4096;
  line->ends[0].held = line->ends[1].held = true;
  send(0, 100'000);
  net.settle();
  net.steer(0, link_mode::drained, cluster::address(0, 0));
  net.run_for(10ms);
  EXPECT_EQ(a.outstanding(), 0U);
}

TEST_F(steering, a_drained_link_is_used_if_no_other_works) {
  net.steer(1, link_mode::drained, {}, link(1, 0).id);
  flow(5ms);
  EXPECT_THAT(links(0), ElementsAre("1 tcp active", "0 tcp drained"));
  black_hole(1);
  EXPECT_LT(flow(500ms), 400ms);
  expect_all_delivered();
}

TEST_F(steering, a_disabled_link_stays_down_under_its_id_until_it_is_enabled) {
  const auto id = link(0, 0).id;
  net.steer(0, link_mode::disabled, {}, id);
  EXPECT_EQ(flow(5ms), 0ms);
  net.run_for(30s);
  EXPECT_EQ(link(0, 0).last_down_reason, "disabled by the operator");
  EXPECT_EQ(link(1, 0).last_down_reason, "closed by the peer's operator or settings");
  EXPECT_EQ(total(counter::links_established) + total(counter::links_rejected), 4U);
  net.steer(0, link_mode::enabled, {}, id);
  net.run_for(2s);
  EXPECT_THAT(links(1), ElementsAre("0 tcp active", "1 tcp standby"));
  EXPECT_EQ(link(0, 0).id, id);
}

TEST(disabling, is_no_fault_at_either_end) {
  test::for_each_seed(20, [](std::uint64_t seed) {
    two_rails pair{seed};
    pair.meet();
    for (const std::size_t node : {0U, 1U, 0U}) {
      pair.flow(2ms, true);
      pair.net.steer(node, link_mode::disabled, cluster::address(node, 0));
      pair.flow(2ms, true);
      EXPECT_EQ(pair.net.wires().size(), 1U);
      pair.net.steer(node, link_mode::enabled, cluster::address(node, 0));
      pair.net.run_for(500ms);
      EXPECT_THAT(pair.links(1 - node), ElementsAre("0 tcp active", "1 tcp standby"));
    }
    EXPECT_EQ(pair.total(counter::links_lost), 0U);
    pair.expect_all_delivered();
  });
}

TEST_F(steering, a_disabled_link_is_closed_even_if_the_peer_never_hears_of_it) {
  const auto line = net.wires().at(0);
  black_hole(0);
  black_hole(1);
  net.steer(0, link_mode::disabled, cluster::address(0, 0));
  net.run_for(200ms);
  EXPECT_TRUE(line->ends[0].closed);
}

TEST(order_for_a_peers_address, holds_for_paths_that_appear_later) {
  test::for_each_seed(8, [](std::uint64_t seed) {
    const bool drains = seed % 2 == 0;
    two_rails pair{seed, {.rails = 2, .rdma = true}};
    const auto set_device = [&](bool present) {
      for (const std::uint8_t network : {std::uint8_t{0}, std::uint8_t{1}})
        pair.net.change_rail(0, network, [&](rail& each) { each.rdma = present && network == 0; });
    };
    set_device(false);
    pair.meet();
    pair.net.steer(0, drains ? link_mode::drained : link_mode::disabled, cluster::address(1, 0));
    pair.net.settle();
    set_device(true);
    pair.flow(10ms);
    pair.net.run_for(3s);
    for (const std::size_t node : {0U, 1U}) {
      EXPECT_EQ(pair.links(node).at(0), "1 tcp active");
      EXPECT_EQ(pair.net.wires().size(), drains ? 3U : 1U);
    }
    pair.net.steer(0, link_mode::enabled, cluster::address(1, 0));
    pair.net.run_for(2s);
    EXPECT_EQ(pair.links(1).at(0), "0 rdma active");
    pair.expect_all_delivered();
  });
}

TEST_F(steering, an_order_for_a_peers_address_outlives_the_group_and_the_peer) {
  net.steer(0, link_mode::disabled, cluster::address(1, 1));
  net.settle();
  net.kill_actor(0, "link group");
  flow(10ms);
  net.run_for(3s);
  EXPECT_THAT(links(0), ElementsAre("0 tcp active"));
  net.reboot(1);
  a.send({cluster::address(1, 1), 9}, "x");
  a.send({cluster::address(1, 0), 9}, "x");
  net.run_for(3s);
  EXPECT_THAT(links(0), ElementsAre("0 tcp active"));
  EXPECT_EQ(a.outstanding(), 0U);
}

TEST_F(steering, disabling_every_link_holds_data_until_one_is_enabled) {
  for (const std::uint8_t network : {std::uint8_t{0}, std::uint8_t{1}})
    net.steer(0, link_mode::disabled, cluster::address(0, network));
  net.settle();
  flow(10ms, true);
  net.run_for(20s);
  EXPECT_EQ(a.outstanding() + b.outstanding(), 20U);
  net.steer(0, link_mode::enabled, cluster::address(0, 1));
  expect_all_delivered();
}

TEST_F(steering, a_probe_finds_a_dead_standby_link_at_once) {
  black_hole(1);
  net.steer(0, std::nullopt, cluster::address(1, 1));
  net.run_for(300ms);
  EXPECT_THAT(links(1), ElementsAre("0 tcp active", "1 tcp down"));
}

} // namespace
} // namespace rdsd::sim
