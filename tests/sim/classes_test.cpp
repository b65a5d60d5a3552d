// Traffic classes where it takes minutes, or a peer that predates them.
#include "tests/sim/two_nodes.hpp"

namespace rdsd::sim {
namespace {

TEST(classes, a_low_rate_is_kept_for_minutes_and_is_not_taken_for_a_dead_link) {
  cluster net{2, 1, 1, {.rails = 2}};
  net.set_classes(0, {{{.name = "slow", .tos = 1, .bits_per_second = 8000}}});
  auto& sender = net.bind(0, 4000);
  auto& receiver = net.bind(1, 4000);
  sender.state().chosen_class = 1;
  const auto payload = test::pattern(140'000);
  sender.send(receiver.name(), payload);
  net.run_for(135s);
  EXPECT_FALSE(receiver.receive());
  net.run_for(10s);
  EXPECT_TRUE(receiver.receive_all() == std::vector{payload});
  for (const auto which : {counter::links_lost, counter::connections_moved, counter::failovers})
    EXPECT_EQ(net.count(0, which) + net.count(1, which), 0U);
}

TEST(classes, a_peer_that_predates_them_gets_whole_fragments_and_no_marked_link) {
  cluster net{2, 1, 1, {.without_groups = 1}};
  net.set_classes(0, {{{.name = "marked", .tos = 1, .dscp = 46}}});
  auto& sender = net.bind(0, 4000);
  auto& receiver = net.bind(1, 4000);
  sender.state().chosen_class = 1;
  const auto payload = test::pattern(4 * fragment_bytes);
  sender.send(receiver.name(), payload);
  net.run_for(5s);
  EXPECT_TRUE(receiver.receive_all() == std::vector{payload});
  EXPECT_EQ(net.count(0, counter::packets_sent), 4U);
  EXPECT_EQ(net.count(0, counter::links_established), 1U);
}

} // namespace
} // namespace rdsd::sim
