// Daemons that die, and what a replicated service needs: events, deadlines and stopping flows.
#include "actors/events/board.hpp"
#include "actors/events/raise.hpp"
#include "tests/sim/two_nodes.hpp"
#include "transport/protocol/wire/frame_writer.hpp"

namespace rdsd::sim {
namespace {

using restart = two_nodes;
using news = two_nodes;
using deadline = two_nodes;
using stopping = two_nodes;

constexpr send_terms stops{.stops_flow = true};

/// Sends to a bound and an unbound port of each node, and crashes `victim` at one point of that.
/// Returns whether the exchange had that many points.
bool survives_crash_at(std::size_t victim, std::size_t point) {
  cluster net{2};
  auto& sender = net.bind(0, 4000);
  const std::array receivers{&net.bind(0, 4001), &net.bind(1, 4001)};
  net.crash_at_journal(victim, point);
  std::vector<std::string> sent;
  for (const std::size_t size : {10U, 0U, 200'000U}) {
    sent.push_back(test::pattern(size, size));
    for (const auto* each : receivers) {
      sender.send(each->name(), sent.back());
      sender.send({each->name().address, 9}, "for nobody");
    }
    net.run_for(2ms);
  }
  const bool crashed = !net.is_up(victim);
  net.restart(victim);
  net.run_for(2s);
  for (auto* each : receivers) {
    EXPECT_TRUE(each->polls_readable());
    EXPECT_TRUE(each->receive_all() == sent);
  }
  const auto totals = sender.sending().backlog_of({});
  EXPECT_EQ(std::tuple(totals.datagrams, totals.acknowledged, totals.refused, totals.in_doubt),
            std::tuple(0U, 6U, 6U, 0U));
  return crashed;
}

TEST(crash, at_every_point_of_an_exchange_loses_and_repeats_nothing) {
  for (const std::size_t victim : {0U, 1U}) {
    std::size_t point = 1;
    while (survives_crash_at(victim, point) && !HasFailure())
      ++point;
    EXPECT_FALSE(HasFailure()) << "node " << victim << ", point " << point;
    EXPECT_GT(point, 10U);
  }
}

TEST_F(restart, what_is_acknowledged_can_be_read_even_if_the_node_is_lost_while_it_recovers) {
  a.send(a.name(), "first");
  net.settle();
  a.send(a.name(), "journalled, and not published");
  net.crash_at_journal(0, 2);
  net.settle();
  ASSERT_FALSE(net.is_up(0));
  net.restart(0);
  while (a.outstanding() != 0)
    net.run_one_actor(0);
  net.reboot(0);
  EXPECT_EQ(a.receive_all().size(), 2U);
}

TEST_F(restart, a_refusal_that_was_being_written_stands_and_is_then_forgotten) {
  const endpoint vacant{a.name().address, 9};
  a.send(vacant, "refused", 1);
  net.crash_at_journal(0, 2);
  net.settle();
  ASSERT_FALSE(net.is_up(0));
  net.restart(0);
  auto& latecomer = net.bind(0, vacant.port);
  net.run_for(10ms);
  EXPECT_THAT(a.events(), ElementsAre("no socket 1"));
  EXPECT_THAT(latecomer.receive_all(), IsEmpty());
  const auto journal = net.journalled(0);
  EXPECT_THAT(journal.sockets.at(a.state().id).flows.at(0).failures, IsEmpty());
}

TEST(crash, just_after_a_socket_has_failed_never_leaves_it_open_without_its_port) {
  for (std::size_t point = 1; point <= 4; ++point) {
    cluster net{1};
    auto& victim = net.bind(0, 4000);
    net.kill_actor(0, "socket");
    net.crash_at_journal(0, point);
    net.settle();
    net.restart(0);
    net.bind(0, 4001).send(victim.name(), "anyone there?");
    net.run_for(10ms);
    EXPECT_TRUE(victim.kernel()->dropped || victim.receive_all().size() == 1) << point;
  }
}

TEST_F(news, the_operator_hears_of_each_actor_of_a_peer_that_fails) {
  link_up();
  for (const auto* kind : {"ack machine", "link group", "connection"}) {
    clear_first_errors(net.enter(0), {});
    net.kill_actor(0, kind);
    net.run_for(2s);
    const auto errors = describe_events(net.enter(0), std::nullopt)->errors;
    const auto fault = std::ranges::find(errors, node_event_kind::node_fault,
                                         [](const first_error& each) { return each.event.kind; });
    ASSERT_NE(fault, errors.end()) << kind;
    EXPECT_THAT(fault->event.text, testing::HasSubstr(kind));
  }
}

TEST_F(restart, a_peer_that_never_moves_its_base_cannot_fill_the_journal) {
  auto& line = link_up();
  line.ends[1].held = true;
  for (sequence next = 2; net.count(1, counter::malformed_frames) == 0 && next < 400'000;) {
    frame_writer out{{}, max_packet_bytes};
    for (int i = 0; i < 5000; ++i, next += 2) {
      out.write_datagrams(next, {}, std::array<queued_datagram, 1>{}, nullptr, false);
      out.write_skip(next + 1, 1);
    }
    line.ends[1].incoming += test::text_of(std::move(out).finish_data().parts.at(0));
    net.settle();
  }
  EXPECT_EQ(net.count(1, counter::malformed_frames), 1U);
}

TEST_F(restart, a_returning_receiver_does_not_wait_for_the_senders_backoff) {
  link_up();
  net.crash(1);
  a.send(b.name(), "waited");
  net.run_for(30s);
  net.restart(1);
  net.settle();
  EXPECT_THAT(b.receive_all(), ElementsAre("waited"));
  EXPECT_EQ(net.count(0, counter::peer_restarts), 0U);
}

TEST_F(restart, what_a_client_sent_and_left_while_the_daemon_was_away_is_delivered) {
  net.crash(0);
  a.send(b.name(), "old");
  a.close();
  net.restart(0);
  net.bind(0, 4000).send(b.name(), "new");
  net.run_for(1s);
  EXPECT_THAT(b.receive_all(), ElementsAre("old", "new"));
  EXPECT_EQ(net.count_actors(0, "socket"), 1U);
}

TEST_F(restart, a_sender_that_was_held_back_is_released) {
  const auto sent = congest(a, b);
  EXPECT_FALSE(a.polls_writable());
  net.crash(0);
  net.crash(1);
  EXPECT_EQ(b.receive_all().size(), sent);
  net.restart(0);
  net.restart(1);
  net.run_for(1s);
  EXPECT_TRUE(a.polls_writable());
  EXPECT_EQ(a.send(b.name(), "x"), admission::accepted);
}

TEST_F(restart, linger_0_holds_even_if_the_client_dies_while_the_daemon_is_away) {
  link_up().ends[0].held = true;
  a.state().linger_seconds = 0;
  a.send(b.name(), "numbered");
  net.settle();
  net.wires().at(0)->cut();
  net.crash(0);
  a.send(b.name(), "queued");
  a.close();
  net.restart(0);
  net.run_for(5s);
  EXPECT_THAT(b.receive_all(), IsEmpty());
  EXPECT_EQ(net.count_actors(0, "socket"), 0U);
}

TEST_F(news, follow_a_peer_even_while_nothing_is_sent) {
  link_up().cut();
  net.run_for(1s);
  EXPECT_THAT(a.notices(), ElementsAre("up 10.0.0.2:0")) << "a reset is no news";
  net.crash(1);
  net.run_for(5s);
  EXPECT_THAT(a.notices(), ElementsAre("down 10.0.0.2:0"));
  const auto backlog = a.sending().backlog_of(b.name());
  EXPECT_TRUE(backlog.down && !backlog.congested);
  net.restart(1);
  net.run_for(1s);
  EXPECT_THAT(a.notices(), ElementsAre("up 10.0.0.2:0"));
  EXPECT_THAT(b.notices(), ElementsAre("away", "back"));
  const auto line = net.wires().at(0);
  net.reboot(1);
  line->cut();
  net.run_for(1s);
  EXPECT_THAT(a.notices(), ElementsAre("restarted 10.0.0.2:0"));
}

TEST_F(news, tell_each_sender_what_a_closed_socket_left_unread_of_its_own) {
  auto& neighbour = net.bind(1, 4001);
  link_up();
  for (const auto* payload : {"1", "2", "3"})
    a.send(b.name(), payload);
  net.run_for(10ms);
  neighbour.send(b.name(), "4");
  net.run_for(10ms);
  net.crash(1);
  net.restart(1);
  net.run_for(1s);
  a.notices();
  neighbour.notices();
  b.receive();
  b.close();
  net.settle();
  EXPECT_THAT(a.notices(), ElementsAre("closed 10.0.0.2:4000 2"));
  EXPECT_THAT(neighbour.notices(), ElementsAre("closed 10.0.0.2:4000 1"));
}

TEST_F(deadline, refuses_what_has_not_left_in_time_and_nothing_else) {
  net.set_reachable(1, false);
  a.send(b.name(), "first", 1, {net.now() + 100ms});
  a.send(b.name(), "patient", 2);
  a.send(b.name(), "behind it", 3, {net.now() + 100ms});
  a.send(b.name(), "in time", 4, {net.now() + 1h});
  net.run_for(99ms);
  EXPECT_THAT(a.events(), IsEmpty());
  net.run_for(1ms);
  EXPECT_THAT(a.events(), ElementsAre("expired 1"));
  net.set_reachable(1, true);
  net.run_for(2s);
  EXPECT_THAT(a.events(),
              ElementsAre("acknowledged 1 up to 2", "expired 3", "acknowledged 1 up to 4"));
  EXPECT_THAT(b.receive_all(), ElementsAre("patient", "in time"));
}

TEST_F(deadline, keeps_a_datagram_that_has_left_from_being_resent) {
  auto& line = link_up();
  line.ends[0].held = true;
  a.send(b.name(), "patient", 1);
  a.send(b.name(), "stale", 2, {net.now() + 100ms});
  net.run_for(200ms);
  line.cut();
  net.run_for(1s);
  EXPECT_THAT(a.events(), ElementsAre("acknowledged 1 up to 1", "in doubt (expired) 2"));
  EXPECT_THAT(b.receive_all(), ElementsAre("patient"));
}

TEST_F(stopping, nothing_that_was_on_the_wire_arrives_after_a_refusal) {
  auto& line = link_up();
  line.ends[1].held = true;
  a.send(nobody, "hole", 1, stops);
  net.settle();
  auto& latecomer = net.bind(1, nobody.port);
  a.send(nobody, "after it", 2, stops);
  net.settle();
  line.ends[1].held = false;
  net.run_for(10ms);
  EXPECT_THAT(a.events(), ElementsAre("no socket 1", "stopped 2"));
  EXPECT_EQ(a.send(nobody, "x", 3, stops), admission::stopped);
  EXPECT_EQ(a.send(b.name(), "another flow", 4, stops), admission::accepted);
  ASSERT_TRUE(a.sending().try_resume(nobody));
  a.send(nobody, "resumed", 5, stops);
  net.run_for(10ms);
  EXPECT_THAT(latecomer.receive_all(), ElementsAre("resumed"));
}

} // namespace
} // namespace rdsd::sim
