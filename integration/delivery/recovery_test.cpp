// Links that break, and peers that come and go.
#include "integration/harness/cluster.hpp"
#include "integration/harness/steady_stream.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace rdsd::harness {
namespace {

/// The ends take turns. Two links in three get to carry data, and the third is broken on sight.
void break_links(cluster& net, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    const auto& end = net[i % 2];
    if (i % 3 != 2)
      net[1].await_counter("datagrams_delivered", net[1].counter("datagrams_delivered") + 1);
    break_link(end);
  }
}

TEST(recovery, resets_under_load_in_both_directions_lose_and_repeat_nothing) {
  const auto resets = volume(200, 40);
  const size_mix sizes{.rare_most = volume(600'000, 200'000)};
  cluster net{2};
  numbered_client left{net[0], sizes};
  numbered_client right{net[1], sizes};
  {
    const steady_stream rightwards{left, right};
    const steady_stream leftwards{right, left};
    break_links(net, resets);
  }
  EXPECT_GE(net[0].counter("links_lost") + net[1].counter("links_lost"), resets);
  EXPECT_GT(net[0].counter("datagrams_resent") + net[1].counter("datagrams_resent"), 0U);
  EXPECT_EQ(net[0].counter("peer_restarts") + net[1].counter("peer_restarts"), 0U);
}

TEST(recovery, resets_lose_nothing_for_a_receiver_that_is_mostly_full) {
  cluster net{2};
  numbered_client sender{net[0]};
  numbered_client receiver{net[1]};
  receiver.set_option(SOL_SOCKET, SO_RCVBUF, 4096);
  sender.set_option(SOL_SOCKET, SO_SNDBUF, 65536);
  {
    const steady_stream stream{sender, receiver};
    net[1].await_counter("refusals_busy", 1);
    break_links(net, volume(60, 9));
  }
  EXPECT_GT(net[1].counter("ports_congested"), 0U);
}

TEST(recovery, both_ends_dialing_at_once_end_with_one_link) {
  for (std::size_t round = 0; round < volume(12, 2); ++round) {
    cluster net{2};
    const client left{net[0]};
    const client right{net[1]};
    net[0].process().pause();
    net[1].process().pause();
    left.send(right.name(), "rightwards");
    right.send(left.name(), "leftwards");
    net[round % 2].process().resume();
    net[1 - (round % 2)].process().resume();

    EXPECT_EQ(right.receive().payload, "rightwards");
    EXPECT_EQ(left.receive().payload, "leftwards");
    EXPECT_EQ(left.flush(), 0);
    EXPECT_EQ(right.flush(), 0);
    EXPECT_FALSE(left.try_receive() || right.try_receive());
    wait_for("one link, dialed by one end", [&] {
      const auto here = net[0].column("links", "dialed");
      const auto there = net[1].column("links", "dialed");
      return here.size() == 1 && there.size() == 1 && here != there;
    });
  }
}

TEST(recovery, datagrams_wait_for_a_peer_that_starts_late) {
  const auto addresses = ipv4_test_addresses(2);
  cluster net{std::vector{addresses[0]}};
  auto& late = net.add(addresses[1]);
  const client sender{net[0]};
  for (const char* each : {"one", "two", "end"})
    sender.send(late.at(4000), each);
  net[0].await_counter("dials_failed", 2);
  EXPECT_EQ(sender.backlog().datagrams, 3U);
  EXPECT_NE(net[0].column("peers", "last_error").at(0), "");

  const auto receiver = start_with_port(late, 4000, net[0]);
  EXPECT_EQ(receive_until(receiver, "end"), (transcript{"one", "two"}));
  EXPECT_EQ(sender.flush(), 0);
}

/// Two datagrams have left for a peer that is paused, so that they cannot be acknowledged.
class unacknowledged_datagrams : public testing::Test {
protected:
  unacknowledged_datagrams() {
    warm_up(sender, receiver);
    sender.enable_events();
    net[1].process().pause();
    sender.send(port, "left first", 1);
    sender.send(port, "left second", 2);
    net[0].await_column("connections", "sent", {"3"});
  }

  void lose_peer_and_go_on_with(node& successor) {
    net[1].lose_state();
    net[0].await_column("connections", "state", {"down"});
    sender.send(port, "waited", 3);
    const auto heir = start_with_port(successor, port.port, net[0]);
    EXPECT_EQ(heir.receive().payload, "waited");
    EXPECT_EQ(take_outcomes(sender, 3)[port],
              (transcript{"#1 in doubt: peer restarted", "#2 in doubt: peer restarted",
                          "1 acknowledged up to #3"}));
    EXPECT_EQ(sender.flush(), ECONNRESET);
    EXPECT_EQ(net[0].counter("datagrams_in_doubt"), 2U);
    warm_up(heir, sender);
  }

  cluster net{2};
  client sender{net[0]};
  client receiver{net[1]};
  endpoint port = receiver.name();
};

TEST_F(unacknowledged_datagrams, reach_a_peer_that_reconnects) {
  break_link(net[0]);
  sender.send(port, "end", 3);
  net[1].process().resume();
  EXPECT_EQ(receive_until(receiver, "end"), (transcript{"left first", "left second"}));
  EXPECT_EQ(take_outcomes(sender, 3)[port], transcript{"3 acknowledged up to #3"});
  EXPECT_EQ(net[0].counter("peer_restarts"), 0U);
}

TEST_F(unacknowledged_datagrams, reach_a_peer_whose_daemon_is_replaced) {
  net[1].restart();
  sender.send(port, "end", 3);
  EXPECT_EQ(receive_until(receiver, "end"), (transcript{"left first", "left second"}));
  EXPECT_EQ(take_outcomes(sender, 3)[port], transcript{"3 acknowledged up to #3"});
  EXPECT_EQ(net[0].counter("peer_restarts"), 0U);
}

TEST_F(unacknowledged_datagrams, are_in_doubt_if_the_peer_loses_its_state) {
  lose_peer_and_go_on_with(net[1]);
  EXPECT_EQ(net[0].counter("peer_restarts"), 1U);
}

TEST_F(unacknowledged_datagrams, are_in_doubt_if_another_node_takes_the_address) {
  lose_peer_and_go_on_with(net.add(port.address));
}

TEST_F(unacknowledged_datagrams, are_in_doubt_if_cancelled_and_arrive_at_most_once) {
  sender.cancel(port);
  EXPECT_EQ(sender.backlog().datagrams, 0U);
  break_link(net[0]);
  sender.send(port, "end", 3);
  net[1].process().resume();
  const transcript cancelled{"left first", "left second"};
  const auto arrived = receive_until(receiver, "end");
  EXPECT_TRUE(std::ranges::is_sorted(arrived) && std::ranges::includes(cancelled, arrived));
  EXPECT_EQ(
      take_outcomes(sender, 3)[port],
      (transcript{"#1 in doubt: cancelled", "#2 in doubt: cancelled", "1 acknowledged up to #3"}));
}

TEST(recovery, a_sender_that_lost_its_state_is_not_taken_for_a_repeat) {
  cluster net{2};
  const client receiver{net[1]};
  for (int life = 0; life < 3; ++life) {
    if (life > 0) {
      net[0].lose_state();
      net[0].start();
    }
    warm_up(client{net[0], 4000}, receiver);
  }
  EXPECT_FALSE(receiver.try_receive());
  EXPECT_EQ(net[1].counter("peer_restarts"), 2U);
}

} // namespace
} // namespace rdsd::harness
