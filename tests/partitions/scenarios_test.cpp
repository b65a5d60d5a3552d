// Partitions on simulated nodes: crashes at every point, older peers, and full ports.
#include "tests/partitions/support.hpp"
#include "tests/sim/cluster.hpp"

namespace rdsd::test {
namespace {

using namespace std::chrono_literals;

struct partitioned : sim::cluster {
  explicit partitioned(sim::equipment fitted = {}, std::size_t most_loops = 1)
      : cluster(2, 1, most_loops, fitted) {
    for (const std::size_t node : {0U, 1U})
      if (node != fitted.without_groups)
        set_partitions(node, {"red:7 *", "blue:9 *"});
    settle();
  }

  sim::client& join(std::size_t node, std::uint16_t port, std::string choice) {
    return bind(node, port, {{}, std::move(choice)});
  }
};

/// Returns whether the exchange had that many points.
bool refuses_through_crash_at(std::size_t victim, std::size_t point) {
  partitioned net{{}, 2};
  auto& friendly = net.join(0, 4000, "red");
  auto& stranger = net.join(0, 4001, "blue");
  const std::array receivers{&net.join(0, 4002, "red"), &net.join(1, 4002, "red")};
  net.crash_at_journal(victim, point);
  std::vector<std::string> sent;
  for (const std::size_t size : {10U, 200'000U}) {
    sent.push_back(pattern(size, size));
    for (const auto* each : receivers) {
      stranger.send(each->name(), pattern(size), 1);
      friendly.send(each->name(), sent.back());
    }
    net.run_for(2ms);
  }
  const bool crashed = !net.is_up(victim);
  net.restart(victim);
  net.run_for(2s);
  for (auto* each : receivers)
    EXPECT_TRUE(each->receive_all() == sent);
  EXPECT_EQ(stranger.events(), std::vector<std::string>(4, "partition 1"));
  EXPECT_EQ(friendly.sending().backlog_of({}).acknowledged, 4U);
  return crashed;
}

TEST(partitions, hold_through_a_crash_at_every_point_of_an_exchange) {
  for (const std::size_t victim : {0U, 1U}) {
    std::size_t point = 1;
    while (refuses_through_crash_at(victim, point) && !HasFailure())
      ++point;
    EXPECT_FALSE(HasFailure()) << "node " << victim << ", point " << point;
    EXPECT_GT(point, 6U);
  }
}

TEST(partitions, keep_a_refusal_and_its_reason_though_the_grant_has_come_since) {
  partitioned net;
  net.set_partitions(1, {"red:7 *=limited"});
  net.settle();
  auto& sender = net.join(0, 4000, "red=limited");
  auto& receiver = net.join(1, 4000, "red");
  sender.send(receiver.name(), "brings the link up", 1);
  net.run_for(200ms);
  net.set_muted(1, 0, true);
  sender.send(receiver.name(), "its refusal is lost", 2);
  net.run_for(10ms);
  ASSERT_EQ(net.count(1, counter::refusals_partition), 2U);
  ASSERT_EQ(sender.outstanding(), 1U);
  net.crash(1);
  net.set_partitions(1, {"red:7 *"});
  net.wires().at(0)->cut();
  net.set_muted(1, 0, false);
  net.restart(1);
  net.run_for(10s);
  sender.send(receiver.name(), "now allowed", 3);
  net.run_for(200ms);
  EXPECT_THAT(sender.events(), ElementsAre("partition 1", "partition 2", "acknowledged 1 up to 3"));
  EXPECT_THAT(receiver.receive_all(), ElementsAre("now allowed"));
}

TEST(partitions, stop_a_flow_that_stops_on_failure_even_if_the_grant_comes_right_behind) {
  for (const std::size_t node : {0U, 1U}) {
    partitioned net;
    auto& sender = net.join(0, 4000, "red");
    auto& receiver = net.join(node, 4001, "red=limited");
    sender.send(receiver.name(), "first", 1);
    net.run_for(200ms);
    net.set_partitions(0, {"red:7 *=limited"});
    net.settle();
    net.set_paused(1, true);
    sender.send(receiver.name(), "refused", 2, {.stops_flow = true});
    net.run_for(1ms);
    net.set_partitions(0, {"red:7 *"});
    net.settle();
    sender.send(receiver.name(), "behind the hole", 3, {.stops_flow = true});
    net.run_for(1ms);
    net.set_paused(1, false);
    net.run_for(200ms);
    EXPECT_THAT(receiver.receive_all(), ElementsAre("first"));
    EXPECT_TRUE(sender.sending().backlog_of(receiver.name()).stopped);
    EXPECT_THAT(sender.events(), testing::Contains("partition 2"));
  }
}

TEST(partitions, give_a_node_without_them_only_what_full_default_members_send) {
  partitioned net{{.without_groups = 1}};
  auto& old = net.bind(1, 4000);
  std::uint16_t port = 4000;
  for (const auto* choice : {"red", "default=limited"}) {
    auto& sender = net.join(0, ++port, choice);
    sender.send(old.name(), "kept here", 1);
    sender.send({old.name().address, ping_port}, "", 2);
    net.run_for(200ms);
    EXPECT_THAT(sender.events(),
                testing::UnorderedElementsAre("partition 1", "acknowledged 1 up to 2"));
    EXPECT_THAT(sender.receive_all(), ElementsAre("")) << "the pong";
    old.send(sender.name(), "from a full default member", port);
    net.run_for(200ms);
  }
  EXPECT_THAT(old.events(), ElementsAre("no socket 4001", "acknowledged 1 up to 4002"));
  net.join(0, 4000, "").send(old.name(), "as ever");
  net.run_for(200ms);
  EXPECT_THAT(old.receive_all(), ElementsAre("as ever"));
  EXPECT_EQ(net.count(1, counter::refusals_partition), 0U);
}

TEST(partitions, refuse_a_stranger_at_once_and_do_not_tell_it_that_the_port_is_full) {
  partitioned net;
  auto& receiver = net.join(1, 4000, "red");
  auto& filler = net.join(1, 4001, "red");
  receiver.set_buffers(4096, 4096);
  while (filler.send(receiver.name(), pattern(1000)) == channel::admission::accepted)
    net.run_for(10ms);
  ASSERT_TRUE(filler.sending().backlog_of(receiver.name()).congested);
  for (const std::size_t node : {0U, 1U}) {
    auto& stranger = net.join(node, 4002, "blue");
    stranger.send(receiver.name(), "anybody there?", 1);
    net.run_for(200ms);
    EXPECT_THAT(stranger.events(), ElementsAre("partition 1"));
    EXPECT_FALSE(stranger.sending().backlog_of(receiver.name()).congested);
  }
}

TEST(partitions, refuse_what_waits_for_a_full_port_once_its_grant_is_withdrawn) {
  for (const std::size_t node : {0U, 1U}) {
    partitioned net;
    auto& receiver = net.join(node, 4000, "red");
    auto& sender = net.bind(0, 4001, {{5}, "red"});
    receiver.set_buffers(4096, 4096);
    for (int i = 0; i < 500; ++i)
      ASSERT_EQ(sender.send(receiver.name(), pattern(1000)), channel::admission::accepted);
    net.run_for(200ms);
    const auto waiting = sender.outstanding();
    ASSERT_NE(waiting, 0U);
    net.set_partitions(0, {"red:7 * 5=limited"});
    net.run_for(200ms);
    EXPECT_EQ(sender.outstanding(), waiting);
    net.set_partitions(0, {"red:7 * 5=none"});
    net.run_for(200ms);
    EXPECT_EQ(sender.sending().backlog_of({}).refused, waiting);
  }
}

TEST(partitions, remember_the_groups_that_matter_of_a_process_that_has_very_many) {
  partitioned net{{}, 3};
  net.set_partitions(0, {"red:7 @5000"});
  net.settle();
  sim::applicant crowded{{5}, "red"};
  for (std::uint32_t group = 1; group <= 5000; ++group)
    crowded.who.groups.push_back(group);
  auto& sender = net.bind(0, 4000, crowded);
  auto& receiver = net.join(1, 4000, "red");
  for (int life = 0; life < 3; ++life) {
    net.crash(0);
    net.restart(0);
  }
  sender.send(receiver.name(), "still a member");
  net.run_for(200ms);
  EXPECT_THAT(receiver.receive_all(), ElementsAre("still a member"));
  EXPECT_EQ(net.journalled(0).sockets.at(sender.state().id).groups.size(), 1024U);
}

TEST(partitions, believe_nothing_that_a_client_writes_into_its_channel) {
  partitioned net;
  auto& forger = net.join(0, 4000, "blue");
  auto& receiver = net.join(1, 4000, "red");
  for (int life = 0; life < 2; ++life) {
    forger.state().partition_choice.store("red");
    forger.state().partition_name.store("red");
    forger.state().partition_number = 7;
    net.run_for(1ms);
    forger.send(receiver.name(), "forged", 1);
    net.run_for(2s);
    EXPECT_THAT(forger.events(), ElementsAre("partition 1"));
    net.crash(0);
    net.restart(0);
  }
  EXPECT_FALSE(net.join(0, 4001, "\xff=").is_bound());
}

} // namespace
} // namespace rdsd::test
