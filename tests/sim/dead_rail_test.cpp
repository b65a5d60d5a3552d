// Finding a peer whose rails are dead, or have never been up.
#include "tests/sim/two_rails.hpp"

namespace rdsd::sim {
namespace {

TEST(dead_rail, does_not_cut_off_its_address_when_the_peer_reboots) {
  test::for_each_seed(12, [](std::uint64_t seed) {
    two_rails pair{seed};
    pair.meet();
    if (seed % 2 == 0)
      pair.black_hole(0);
    else
      pair.net.change_rail(1, 0, [](rail& each) { each.up = false; });
    pair.flow(500ms);
    pair.expect_all_delivered();
    pair.net.reboot(1);
    auto& reborn = pair.net.bind(1, 4000);
    auto& other = pair.net.open(1, {cluster::address(1, 1), 4001});
    pair.net.settle();
    if (seed % 3 == 0) // The peer speaks first.
      other.send({cluster::address(0, 1), 9}, "x");
    else
      pair.a.send(reborn.name(), "in doubt");
    pair.net.run_for(1s);
    pair.a.send(reborn.name(), "there");
    reborn.send(pair.a.name(), "back");
    pair.net.run_for(300ms);
    EXPECT_THAT(reborn.receive_all(), testing::Contains("there"));
    EXPECT_THAT(pair.a.receive_all(), ElementsAre("back"));
  });
}

TEST(dead_rail, that_was_never_up_is_reached_over_another) {
  test::for_each_seed(12, [](std::uint64_t seed) {
    two_rails pair{seed};
    pair.black_hole(1);
    auto& far = pair.net.open(1, {cluster::address(1, 1), 4001});
    if (seed % 2 == 0)
      pair.meet();
    pair.a.send({cluster::address(1, 1), 4001}, "x");
    pair.flow(300ms);
    EXPECT_THAT(far.receive_all(), ElementsAre("x"));
    EXPECT_EQ(pair.net.peers(0).size(), 1U);
  });
}

TEST(dead_rail, that_was_all_we_knew_of_a_peer_is_reached_when_that_is_back_on_another) {
  two_rails pair;
  pair.black_hole(1);
  pair.meet();
  pair.black_hole(0);
  pair.net.reboot(1);
  pair.black_hole(1, false);
  auto& reborn = pair.net.bind(1, 4000);
  auto& other = pair.net.open(1, {cluster::address(1, 1), 4001});
  pair.net.settle();
  other.send({cluster::address(0, 1), 9}, "x");
  pair.net.run_for(300ms);
  pair.a.send(reborn.name(), "there");
  pair.net.run_for(10ms);
  EXPECT_THAT(reborn.receive_all(), ElementsAre("there"));
}

struct never_up : testing::Test, two_rails {
  never_up() {
    black_hole(1);
    meet();
  }

  void expect_up_within_two_seconds() {
    net.run_for(2s);
    EXPECT_EQ(peer_of(0).level, redundancy::symmetric);
  }
};

TEST_F(never_up, is_found_at_once_if_it_heals_in_the_first_minute) {
  net.run_for(55s);
  black_hole(1, false);
  expect_up_within_two_seconds();
}

TEST_F(never_up, is_dialed_about_once_a_minute_in_the_end) {
  net.run_for(300s);
  const auto dials = net.count(0, counter::dials_failed);
  net.run_for(600s);
  EXPECT_LE(net.count(0, counter::dials_failed) - dials, 20U);
  black_hole(1, false);
  net.run_for(60s);
  EXPECT_EQ(peer_of(0).level, redundancy::symmetric);
}

TEST_F(never_up, is_dialed_at_once_when_its_carrier_returns) {
  net.run_for(300s);
  net.change_rail(1, 1, [](rail& each) { each.up = false; });
  net.settle();
  black_hole(1, false);
  net.change_rail(1, 1, [](rail& each) { each.up = true; });
  expect_up_within_two_seconds();
}

TEST_F(never_up, is_dialed_at_once_when_the_operator_probes_it) {
  net.run_for(300s);
  black_hole(1, false);
  net.steer(0, std::nullopt, cluster::address(0, 1));
  expect_up_within_two_seconds();
}

TEST_F(never_up, is_dialed_at_once_when_the_last_link_goes) {
  net.run_for(300s);
  black_hole(1, false);
  net.change_rail(0, 0, [](rail& each) { each.up = false; });
  EXPECT_LT(flow(2100ms), 2s);
}

TEST(listed_address, is_left_to_the_node_that_answers_there) {
  cluster net{3, 1, 2, {.rails = 2}};
  net.change_rail(1, 1, [](rail& each) { each = {cluster::address(2, 1), 120, 0, false}; });
  auto& sender = net.bind(0, 4000);
  auto& third = net.open(2, {cluster::address(2, 1), 4000});
  sender.send({cluster::address(1), 9}, "x");
  net.run_for(1s);
  sender.send(third.name(), "y");
  net.run_for(1s);
  sender.send(third.name(), "z");
  net.run_for(1s);
  EXPECT_THAT(third.receive_all(), ElementsAre("y", "z"));
}

TEST(listed_address, that_may_not_be_dialed_is_not_taken_for_the_peers) {
  two_rails pair;
  pair.net.change_rail(0, 1, [](rail& each) { each.subnet_bits = 128; });
  pair.black_hole(1);
  pair.meet();
  pair.a.send({cluster::address(1, 1), 9}, "x");
  pair.net.run_for(5s);
  EXPECT_EQ(pair.a.outstanding(), 1U);
}

} // namespace
} // namespace rdsd::sim
