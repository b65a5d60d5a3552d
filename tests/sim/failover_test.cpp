// Traffic while rails die, heal and flap, on the virtual clock and with default settings.
#include "tests/sim/two_rails.hpp"
#include "transport/protocol/wire/frame_writer.hpp"
#include "transport/protocol/wire/link_frames.hpp"

namespace rdsd::sim {
namespace {

struct failover : testing::Test, two_rails {
  failover() { meet(); }
};

TEST(black_hole, in_either_direction_or_both_pauses_delivery_for_under_500_ms) {
  test::for_each_seed(24, [](std::uint64_t seed) {
    two_rails pair{seed};
    pair.meet();
    const bool both_ways = seed % 2 == 0;
    pair.flow(std::chrono::milliseconds{1 + pair.net.dice().below(100)}, both_ways);
    pair.net.set_muted(0, 0, seed % 3 != 0);
    pair.net.set_muted(1, 0, seed % 3 != 1);
    EXPECT_LT(pair.flow(500ms, both_ways), 400ms);
    for (const std::size_t node : {0U, 1U}) {
      EXPECT_THAT(pair.links(node), ElementsAre("1 tcp active", "0 tcp down"));
      EXPECT_THAT(pair.link(node, 0).last_down_reason, HasSubstr("silent"));
      EXPECT_EQ(pair.peer_of(node).level, redundancy::single);
    }
    pair.expect_all_delivered();
  });
}

TEST_F(failover, a_reset_costs_no_time) {
  flow(10ms);
  reset(0);
  EXPECT_EQ(flow(10ms, true), 0ms);
  EXPECT_EQ(link(0, 1).state, "active");
  EXPECT_EQ(net.count(0, counter::failovers), 1U);
  expect_all_delivered();
}

TEST_F(failover, a_lost_carrier_costs_no_time_and_the_rail_is_not_dialed_until_it_is_back) {
  net.change_rail(1, 0, [](rail& each) { each.up = false; });
  EXPECT_EQ(flow(10ms), 0ms);
  EXPECT_THAT(link(1, 0).last_down_reason, HasSubstr("carrier"));
  EXPECT_EQ(link(0, 0).last_down_reason, "the peer's rail went down");
  net.run_for(10s);
  EXPECT_EQ(total(counter::dials_failed), 0U);
  net.change_rail(1, 0, [](rail& each) { each.up = true; });
  net.run_for(100ms);
  EXPECT_EQ(peer_of(0).level, redundancy::symmetric);
  expect_all_delivered();
}

TEST_F(failover, the_last_datagram_before_a_pause_is_not_left_on_a_dead_link) {
  send(0);
  net.settle(); // Its ack is still to come, and will be heard after the cut.
  net.set_muted(0, 0, true);
  send(0);
  net.run_for(400ms);
  EXPECT_EQ(a.outstanding(), 0U);
}

TEST_F(failover, a_healed_rail_is_up_within_two_seconds_and_used_once_it_has_held) {
  black_hole(0);
  flow(500ms);
  net.run_for(100s);
  black_hole(0, false);
  for (auto waited = 0ms; !link(0, 0).is_up; waited += 10ms) {
    ASSERT_LT(waited, 2s);
    flow(10ms);
  }
  EXPECT_THAT(links(0), ElementsAre("1 tcp active", "0 tcp damped"));
  EXPECT_EQ(flow(1100ms), 0ms);
  EXPECT_THAT(links(1), ElementsAre("0 tcp active", "1 tcp standby"));
  expect_all_delivered();
}

TEST_F(failover, a_flapping_rail_is_trusted_less_each_time) {
  for (int round = 0; round < 20; ++round) {
    reset(0);
    flow(20ms);
    net.run_for(3s);
  }
  EXPECT_EQ(net.count(0, counter::failovers), 3U) << "it returned after 1 s and 2 s, and no more";
  EXPECT_EQ(link(0, 0).state, "damped");
  net.run_for(64s);
  EXPECT_EQ(link(0, 0).state, "active");
  expect_all_delivered();
}

TEST_F(failover, damping_does_not_keep_traffic_off_the_only_link) {
  for (int round = 0; round < 8; ++round) {
    reset(0);
    net.run_for(500ms);
  }
  ASSERT_EQ(link(0, 0).state, "damped");
  net.change_rail(0, 1, [](rail& each) { each.up = false; });
  EXPECT_EQ(flow(10ms), 0ms);
  EXPECT_EQ(link(0, 0).state, "active");
}

TEST_F(failover, a_peer_or_a_daemon_that_is_stopped_causes_none) {
  for (const std::size_t node : {0U, 1U}) {
    for (const auto pause : {60ms, 300ms, 4000ms}) {
      flow(70ms, true);
      net.set_paused(node, true);
      flow(pause, true);
      net.set_paused(node, false);
    }
  }
  expect_all_delivered();
  EXPECT_EQ(total(counter::links_lost) + total(counter::connections_moved), 0U);
}

TEST_F(failover, a_daemon_that_is_stopped_with_a_probe_out_does_not_blame_the_link) {
  black_hole(0);
  send(0);
  net.run_for(120ms);
  ASSERT_EQ(total(counter::links_lost), 0U);
  net.set_paused(0, true);
  black_hole(0, false);
  net.run_for(3s);
  net.set_paused(0, false);
  expect_all_delivered();
  EXPECT_EQ(total(counter::links_lost), 0U);
}

TEST_F(failover, a_large_datagram_on_a_slow_link_is_not_taken_for_silence) {
  const auto line = net.wires().at(0);
  const std::size_t side = line->ends[0].address == a.name().address ? 0 : 1;
  line->capacity = 4U << 20;
  line->ends.at(side).held = true;
  send(0, 1U << 20);
  net.settle();
  while (!line->ends.at(side).outgoing.empty()) { // 4 Mbit/s, with the probes behind it all.
    line->ends.at(side).held = false;
    line->carry(side, 5000);
    line->ends.at(side).held = true;
    net.run_for(10ms);
    ASSERT_EQ(total(counter::links_lost), 0U);
  }
  line->ends.at(side).held = false;
  expect_all_delivered();
}

TEST(distant_rail, with_a_round_trip_beyond_the_probe_timeout_keeps_its_link) {
  test::for_each_seed(4, [](std::uint64_t seed) {
    two_rails pair{seed};
    pair.black_hole(1);
    pair.flow(500ms);
    ASSERT_EQ(pair.net.wires().size(), 3U) << "both ends are dialing";
    // Each way takes 300 ms, for 30 s. Connecting takes no time.
    for (const auto& line : pair.net.wires())
      line->ends[1].held = line->ends[0].address.bytes[14] == 1;
    pair.black_hole(1, false);
    pair.net.settle();
    for (int hop = 0; hop < 100; ++hop) {
      for (const auto& line : pair.net.wires()) {
        line->ends[0].held = line->ends[1].held = false;
        for (const std::size_t side : {0U, 1U})
          line->carry(side, SIZE_MAX);
        line->ends[0].held = line->ends[1].held = line->ends[0].address.bytes[14] == 1;
      }
      pair.net.run_for(300ms);
    }
    EXPECT_EQ(pair.total(counter::links_silent), 0U);
    EXPECT_EQ(pair.link(0, 1).state, "standby");
    EXPECT_GT(pair.link(0, 1).round_trip, 200ms);
  });
}

TEST_F(failover, a_peer_that_is_silent_everywhere_is_reported_down_and_loses_nothing) {
  flow(10ms);
  black_hole(0);
  black_hole(1);
  flow(100ms, true);
  net.run_for(6s);
  EXPECT_EQ(peer_of(0).level, redundancy::down);
  a.events();
  EXPECT_THAT(a.notices(), testing::Contains("down 10.0.0.2:0"));
  net.run_for(600s);
  black_hole(1, false);
  expect_all_delivered();
}

TEST_F(failover, idle_links_are_probed_every_ten_seconds_and_a_dead_one_is_found) {
  net.run_for(10s);
  const auto probes = net.count(0, counter::probes_sent);
  net.run_for(100s);
  EXPECT_EQ(net.count(0, counter::probes_sent) - probes, 2 * 10U);
  black_hole(1);
  net.run_for(10s + 400ms);
  EXPECT_THAT(links(0), ElementsAre("0 tcp active", "1 tcp down"));
}

TEST(idle_link, that_dies_at_any_moment_is_found_within_one_and_a_half_intervals) {
  for (auto offset = 100ms; offset < 10s; offset += 1s) {
    two_rails pair;
    pair.meet();
    pair.net.run_for(8s + offset);
    pair.flow(1ms);
    pair.net.run_for(100ms);
    pair.black_hole(0);
    pair.net.run_for(15s + 400ms);
    EXPECT_THAT(pair.links(0), ElementsAre("1 tcp active", "0 tcp down"));
  }
}

TEST(idle_link, is_probed_on_the_same_tick_as_those_to_other_peers) {
  cluster net{3, 1, 2, {.rails = 2}};
  auto& sender = net.bind(0, 4000);
  for (const std::size_t peer : {1U, 2U}) {
    sender.send({cluster::address(peer), 9}, "x");
    net.run_for(3s);
  }
  net.run_for(10s);
  std::vector<std::uint64_t> bursts;
  for (auto waited = 0ms; waited < 20s; waited += 100ms) {
    const auto before = net.count(0, counter::probes_sent);
    net.run_for(100ms);
    if (const auto sent = net.count(0, counter::probes_sent) - before; sent != 0)
      bursts.push_back(sent);
  }
  EXPECT_THAT(bursts, ElementsAre(4, 4));
}

TEST_F(failover, a_link_that_is_receiving_is_never_probed) {
  const auto probes = link(0, 0).probes_answered + link(1, 0).probes_answered;
  flow(12s);
  EXPECT_EQ(link(0, 0).probes_answered + link(1, 0).probes_answered, probes);
}

struct full_port : failover {
  full_port() {
    reader.set_buffers(4096, 4096);
    while (sent < 100 &&
           a.send(reader.name(), test::pattern(1000, sent)) == channel::admission::accepted)
      ++sent;
    net.run_for(10s);
    EXPECT_GT(a.outstanding(), 0U);
  }

  client& reader = net.bind(1, 4001);
  std::size_t sent = 0;
};

TEST_F(full_port, leaves_the_links_as_good_as_idle) {
  const auto probes = net.count(0, counter::probes_sent);
  net.run_for(100s);
  EXPECT_LE(net.count(0, counter::probes_sent) - probes, 2 * 10U);
}

TEST_F(full_port, does_not_slow_the_failover_of_other_ports) {
  net.run_for(100ms);
  black_hole(0);
  EXPECT_LT(flow(500ms), 400ms);
}

TEST_F(full_port, that_clears_while_the_link_is_dead_is_heard_of_on_another) {
  black_hole(0);
  const auto waiting = a.outstanding();
  reader.receive_all();
  net.run_for(400ms);
  EXPECT_LT(a.outstanding(), waiting);
}

TEST_F(failover, a_daemon_that_restarts_while_its_rail_is_dead_is_found_by_an_idle_peer) {
  black_hole(0);
  flow(500ms);
  net.crash(0);
  net.run_for(20s);
  net.restart(0);
  send(0);
  expect_all_delivered();
}

TEST_F(failover, a_peer_that_has_gone_is_not_looked_for_for_ever) {
  net.crash(0);
  net.run_for(61s);
  const auto dials = net.count(1, counter::dials_failed);
  net.run_for(60s);
  EXPECT_EQ(net.count(1, counter::dials_failed), dials);
}

TEST(switching, at_any_step_of_a_send_redoes_it_on_the_new_link) {
  for (int steps = 0; steps < 12; ++steps) {
    SCOPED_TRACE(steps);
    two_rails pair;
    pair.meet();
    pair.black_hole(0);
    pair.send(0);
    pair.net.poll(0);
    for (int i = 0; i < steps; ++i)
      pair.net.run_one_actor(0);
    pair.net.steer(0, link_mode::disabled, cluster::address(0, 0));
    pair.net.run_for(5ms);
    EXPECT_EQ(pair.a.outstanding(), 0U);
    pair.expect_all_delivered();
  }
}

TEST(wrong_frame, costs_its_link_with_a_visible_reason_and_no_datagram) {
  const auto own = [](const link_frame& content) { return test::text_of(encode(content)); };
  const auto ack = [](connection_tag tag, sequence number) {
    frame_writer out{tag, frame_writer::small_frame_bytes};
    out.write(ack_frame{number, 1});
    return test::text_of(std::move(out).finish_control().parts.at(0));
  };
  const connection_tag spare{9};
  std::string flood;
  for (int i = 0; i < 40'000; ++i)
    flood += own(leave_frame{spare});
  for (const auto& [bytes, reason] : std::vector<std::pair<std::string, std::string>>{
           {ack({}, 1000), "never sent"},
           {own(open_frame{{}, {1}}), "in use"},
           {own(open_frame{spare, {1}}) + ack(spare, 0), "not open"},
           {own(leave_frame{}) + ack({}, 0), "not open"},
           {flood, "too many link frames"}}) {
    two_rails pair;
    pair.meet();
    pair.net.wires().at(0)->ends[0].incoming = bytes;
    EXPECT_EQ(pair.flow(5ms, true), 0ms);
    EXPECT_THAT(pair.link(0, 0).last_down_reason, HasSubstr(reason));
    EXPECT_EQ(pair.net.count(0, counter::malformed_frames), 1U);
    EXPECT_EQ(pair.link(0, 1).state, "active");
  }
}

TEST(second_failure, at_any_moment_of_a_failover_loses_repeats_and_reorders_nothing) {
  test::for_each_seed(200, [](std::uint64_t seed) {
    two_rails pair{seed};
    auto& dice = pair.net.dice();
    pair.meet();
    for (int failure = 0; failure < 6; ++failure) {
      for (int i = 0; i < 4; ++i)
        pair.send(dice.below(2U), 8 + dice.magnitude(18));
      for (auto steps = dice.magnitude(9); steps > 0; --steps)
        pair.net.step();
      const auto network = static_cast<std::uint8_t>(failure % 2);
      if (dice.one_in(2)) {
        pair.reset(network);
        continue;
      }
      pair.net.set_muted(dice.below(2U), network, true);
      pair.net.run_for(std::chrono::milliseconds{dice.below(400)});
      pair.black_hole(1 - network, false);
    }
    pair.black_hole(0, false);
    pair.expect_all_delivered();
  });
}

TEST(rdma, is_preferred_fails_over_to_rdma_and_then_to_tcp_and_comes_back) {
  test::for_each_seed(4, [](std::uint64_t seed) {
    two_rails pair{seed, {.rails = 2, .rdma = true}};
    pair.meet();
    EXPECT_THAT(pair.links(0),
                ElementsAre("0 rdma active", "1 rdma standby", "0 tcp standby", "1 tcp standby"));
    pair.black_hole(0);
    EXPECT_LT(pair.flow(500ms), 400ms);
    EXPECT_EQ(pair.links(1).at(0), "1 rdma active");
    pair.net.change_rail(1, 1, [](rail& each) { each.rdma = false; });
    EXPECT_EQ(pair.flow(10ms), 0ms);
    EXPECT_EQ(pair.links(0).at(0), "1 tcp active");
    EXPECT_EQ(pair.peer_of(0).links.at(0).fallback_reason, "the peer does not accept RDMA links");
    pair.net.change_rail(1, 1, [](rail& each) { each.rdma = true; });
    pair.flow(1500ms);
    EXPECT_EQ(pair.links(0).at(0), "1 rdma active");
    pair.expect_all_delivered();
  });
}

TEST(rdma, that_goes_and_comes_is_noticed_on_every_loop) {
  test::for_each_seed(8, [](std::uint64_t seed) {
    cluster net{3, seed, 3, {.rdma = true}};
    auto& sender = net.bind(0, 4000);
    for (const std::size_t peer : {1U, 2U})
      sender.send({cluster::address(peer), 9}, "x");
    net.run_for(1s);
    for (const bool has_device : {false, true}) {
      net.change_rail(0, 0, [&](rail& each) { each.rdma = has_device; });
      net.run_for(3s);
      const auto peers = net.peers(0);
      ASSERT_EQ(peers.size(), 2U);
      for (const auto& peer : peers)
        EXPECT_EQ(peer.links.at(0).fallback_reason, has_device ? "" : "its last device has gone");
    }
  });
}

TEST(rdma, that_never_answers_does_not_delay_first_contact) {
  two_rails pair{1, {.rails = 1, .rdma = true}};
  pair.send(0);
  while (pair.net.wires().size() < 2)
    pair.net.step();
  pair.net.wires().at(1)->ends[0].held = true;
  ASSERT_EQ(pair.net.wires().at(1)->transport, transport_kind::rdma);
  EXPECT_EQ(pair.flow(5ms), 0ms);
}

} // namespace
} // namespace rdsd::sim
