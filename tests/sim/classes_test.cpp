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

TEST(classes, slow_ones_leave_others_room_in_the_peers_reassembly) {
  cluster net{2};
  class_table table;
  for (std::uint8_t tos = 1; tos <= 4; ++tos)
    table.rules.push_back({.tos = tos, .bits_per_second = 80'000});
  net.set_classes(0, table);
  auto& receiver = net.bind(1, 4000);
  const std::string longest(max_datagram_bytes, 'x');
  for (const auto& each : table.rules) {
    auto& slow = net.bind(0, static_cast<std::uint16_t>(5000 + each.tos));
    slow.state().chosen_class = each.tos;
    slow.set_buffers(max_datagram_bytes, 4096);
    ASSERT_EQ(slow.send(receiver.name(), longest), admission::accepted);
  }
  net.run_for(1s);
  const auto payload = test::pattern(200'000);
  net.bind(0, 4000).send(receiver.name(), payload);
  net.run_for(1s);
  EXPECT_TRUE(receiver.receive_all() == std::vector{payload});
  EXPECT_EQ(net.count(1, counter::refusals_busy), 0U);
}

TEST(classes, a_network_that_holds_one_mark_back_for_a_second_costs_no_link) {
  cluster net{2};
  net.set_classes(0, {{{.name = "marked", .tos = 1, .dscp = 46}}});
  auto& receiver = net.bind(1, 4000);
  const std::array senders{&net.bind(0, 4000), &net.bind(0, 4001)};
  senders[1]->state().chosen_class = 1;
  const auto send_for_a_second = [&] {
    for (int i = 0; i < 50; ++i) {
      for (auto* each : senders)
        each->send(receiver.name(), "tick");
      net.run_for(20ms);
    }
    return receiver.receive_all().size();
  };
  EXPECT_EQ(send_for_a_second(), 100U);
  ASSERT_EQ(net.wires().size(), 2U);
  for (const auto& line : std::vector{net.wires()}) {
    line->ends[0].held = line->ends[1].held = true;
    EXPECT_EQ(send_for_a_second(), 50U);
    line->ends[0].held = line->ends[1].held = false;
    EXPECT_EQ(send_for_a_second(), 150U);
  }
  EXPECT_EQ(net.count(0, counter::links_established), 2U);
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
