// What a replicated service builds on: events, deadlines, flows that stop, and linger 0.
#include "integration/harness/cluster.hpp"
#include "integration/harness/tcp_proxy.hpp"

#include <gtest/gtest.h>

#include <poll.h>

#include <algorithm>

namespace rdsd::harness {
namespace {

using namespace std::chrono_literals;

/// The next `count` events that are neither outcomes nor about writability.
transcript take_news(const client& socket, std::size_t count) {
  static const std::map<std::uint32_t, std::string> names{{RDSD_EVENT_PEER_UP, "up"},
                                                          {RDSD_EVENT_PEER_DOWN, "down"},
                                                          {RDSD_EVENT_PEER_RESTARTED, "restarted"},
                                                          {RDSD_EVENT_DESTINATION_CLOSED, "closed"},
                                                          {RDSD_EVENT_DAEMON_AWAY, "away"},
                                                          {RDSD_EVENT_DAEMON_BACK, "back"},
                                                          {RDSD_EVENT_MISSED, "missed"}};
  transcript lines;
  while (lines.size() < count) {
    const auto event = socket.next_event();
    if (!names.contains(event.type))
      continue;
    auto& line = lines.emplace_back(names.at(event.type));
    if (event.destination_length != 0)
      line += ' ' + to_string(destination_of(event));
    if (event.type == RDSD_EVENT_DESTINATION_CLOSED)
      line += " leaving " + std::to_string(event.count);
  }
  return lines;
}

class service : public testing::Test {
protected:
  node home;
  node far{{.started = false}};
  client sender{home};
  int events = sender.enable_events();
  endpoint port = far.at(4000);
  std::string peer = to_string(far.at(0));
};

using news = service;

TEST_F(news, a_peer_is_down_comes_up_and_loses_its_state) {
  sender.send(port, "waits");
  EXPECT_EQ(take_news(sender, 1), transcript{"down " + peer});
  EXPECT_EQ(sender.backlog(port).down, 1U);
  EXPECT_NE(home.column("sockets", "flows").at(0).find("\"down\""), std::string::npos);
  const auto receiver = start_with_port(far, 4000, home);
  EXPECT_EQ(take_news(sender, 1), transcript{"up " + peer});
  EXPECT_EQ(sender.flush(), 0);
  EXPECT_EQ(sender.backlog(port).down, 0U);

  far.lose_state();
  EXPECT_EQ(take_news(sender, 1), transcript{"down " + peer});
  far.start();
  auto told = take_news(sender, 2);
  std::ranges::sort(told);
  EXPECT_EQ(told, (transcript{"restarted " + peer, "up " + peer}));
}

TEST_F(news, a_reset_link_is_none_and_a_peers_new_daemon_is_no_restart) {
  auto receiver = start_with_port(far, 4000, home);
  warm_up(sender, receiver);
  EXPECT_EQ(take_news(sender, 1), transcript{"up " + peer});
  break_link(far);
  warm_up(sender, receiver);
  far.stop();
  EXPECT_EQ(take_news(sender, 1), transcript{"down " + peer});
  far.start();
  warm_up(sender, receiver);
  receiver.close();
  EXPECT_EQ(take_news(sender, 2),
            (transcript{"up " + peer, "closed " + to_string(port) + " leaving 0"}));
}

TEST_F(news, a_ping_is_enough_to_hear_of_a_peer_that_others_have_found) {
  const auto receiver = start_with_port(far, 4000, home);
  warm_up(client{home}, receiver);
  sender.send(far.at(0), "");
  EXPECT_EQ(take_news(sender, 1), transcript{"up " + peer});
}

TEST_F(news, a_closed_destination_tells_each_sender_what_it_left_unread) {
  // Of two dials that cross, one link is dropped, and the event may be lost with it.
  home.options().flags = {"--listen-port", "26385"};
  home.restart();
  far.start();
  for (node* there : {&far, &home}) {
    const client one{home};
    const client other{home};
    client receiver{*there, 4000};
    const auto to = receiver.name();
    for (const auto& [from, count] : {std::pair{&one, 3}, std::pair{&other, 4}}) {
      from->enable_events();
      for (int i = 0; i < count; ++i)
        from->send(to, "x");
      ASSERT_EQ(from->flush(), 0);
    }
    receiver.receive();
    there->restart();
    receiver.close();
    const client heir{*there, to};
    for (const auto& [from, unread] : {std::pair{&one, 2U}, std::pair{&other, 4U}}) {
      const auto closed = take_event(*from, RDSD_EVENT_DESTINATION_CLOSED);
      EXPECT_EQ(destination_of(closed), to);
      EXPECT_EQ(closed.count, unread);
      warm_up(*from, heir);
    }
  }
}

TEST_F(news, the_daemon_is_away_and_back) {
  home.counter("sockets_opened"); // Once the daemon has answered, no wake-up is on its way.
  ASSERT_FALSE(sender.try_next_event());
  for (const int signal_number : {SIGTERM, SIGKILL}) {
    EXPECT_FALSE(polls(events, POLLIN, {}));
    home.stop(signal_number);
    ASSERT_TRUE(polls(events, POLLIN));
    EXPECT_EQ(take_news(sender, 1), transcript{"away"});
    EXPECT_FALSE(sender.try_next_event());
    home.start();
    ASSERT_TRUE(polls(events, POLLIN));
    EXPECT_EQ(take_news(sender, 1), transcript{"back"});
    EXPECT_FALSE(sender.try_next_event());
  }
}

TEST_F(news, that_nobody_reads_is_counted_once_too_much_has_piled_up) {
  constexpr std::uint64_t closings = 4200;
  for (std::uint64_t i = 0; i < closings; ++i)
    warm_up(sender, client{home, 4000});
  home.await_column("sockets", "state", {"open"});
  std::map<std::uint32_t, std::uint64_t> told;
  while (told[RDSD_EVENT_DESTINATION_CLOSED] + told[RDSD_EVENT_MISSED] < closings) {
    const auto event = sender.next_event();
    told[event.type] += event.type == RDSD_EVENT_MISSED ? event.count : 1;
  }
  EXPECT_EQ(told[RDSD_EVENT_DESTINATION_CLOSED] + told[RDSD_EVENT_PEER_UP], 4096U);
  EXPECT_EQ(told[RDSD_EVENT_DESTINATION_CLOSED] + told[RDSD_EVENT_MISSED], closings);
}

using deadline = service;

TEST_F(deadline, refuses_only_the_datagram_that_could_not_leave_in_time) {
  ASSERT_EQ(sender.try_send_with_deadline(port, "stale", 1, 20), 0);
  EXPECT_EQ(sender.flush(), ETIME);
  sender.send(port, "patient", 2);
  ASSERT_EQ(sender.try_send_with_deadline(port, "stale", 3, 0), 0);
  ASSERT_EQ(sender.try_send_with_deadline(port, "end", 4, 1ULL << 40), 0);
  EXPECT_EQ(sender.try_send_with_deadline(port, "too far off", 5, (1ULL << 40) + 1), EINVAL);
  const auto receiver = start_with_port(far, 4000, home);
  EXPECT_EQ(receive_until(receiver, "end"), transcript{"patient"});
  EXPECT_EQ(take_outcomes(sender, 4)[port],
            (transcript{"#1 refused: deadline", "1 acknowledged up to #2", "#3 refused: deadline",
                        "1 acknowledged up to #4"}));
}

TEST_F(deadline, leaves_in_doubt_what_has_left) {
  const auto receiver = start_with_port(far, 4000, home);
  warm_up(sender, receiver);
  take_outcomes(sender, 1);
  far.process().pause();
  // On a stalled machine a deadline can pass before its datagram leaves.
  std::uint64_t limit_ms = 100;
  transcript told;
  do {
    ASSERT_EQ(sender.try_send_with_deadline(port, "late", 1, limit_ms *= 2), 0);
    told = take_outcomes(sender, 1)[port];
  } while (told == transcript{"#1 refused: deadline"} && limit_ms < 10'000);
  EXPECT_EQ(told, transcript{"#1 in doubt: deadline"});
  far.process().resume();
  sender.send(port, "end");
  EXPECT_LE(receive_until(receiver, "end").size(), 1U);
}

TEST_F(deadline, holds_although_the_daemon_is_away_when_it_passes) {
  far.start();
  for (const node* there : {&far, &home}) {
    const client receiver{*there};
    home.kill();
    ASSERT_EQ(sender.try_send_with_deadline(receiver.name(), "stale", 1, 10), 0);
    EXPECT_NE(sender.flush(50), 0);
    sender.send(receiver.name(), "end", 2);
    home.start();
    EXPECT_EQ(receive_until(receiver, "end"), transcript{});
    EXPECT_EQ(take_outcomes(sender, 2)[receiver.name()],
              (transcript{"#1 refused: deadline", "1 acknowledged up to #2"}));
  }
}

using stop_on_failure = service;

TEST_F(stop_on_failure, lets_nothing_past_a_hole_until_the_flow_is_resumed) {
  sender.set_option(SOL_RDS, RDSD_STOP_ON_FAILURE, 1);
  sender.send(port, "first", 1);
  ASSERT_EQ(sender.try_send_with_deadline(port, "the hole", 2, 0), 0);
  sender.send(port, "after the hole", 3);
  const auto receiver = start_with_port(far, 4000, home);
  EXPECT_EQ(
      take_outcomes(sender, 3)[port],
      (transcript{"1 acknowledged up to #1", "#2 refused: deadline", "#3 refused: flow stopped"}));
  for (int life = 0; life < 2; ++life) {
    EXPECT_EQ(sender.backlog(port).stopped, 1U);
    EXPECT_EQ(sender.try_send(port, "stopped"), EPIPE);
    home.restart();
  }
  const client other{far};
  sender.send(other.name(), "another flow");
  EXPECT_EQ(other.receive().payload, "another flow");

  sender.resume(port);
  EXPECT_EQ(sender.backlog(port).stopped, 0U);
  sender.send(port, "end");
  EXPECT_EQ(receive_until(receiver, "end"), transcript{"first"});
}

TEST(stop_on_failure_in_flight, what_left_before_the_failure_was_known_is_not_delivered) {
  const node far{{.flags = {"--listen-port", "26385"}}};
  tcp_proxy proxy{far.at(26385)};
  const node home{{.flags = {"--peer", proxy.peer_flag()}}};
  const client sender{home};
  sender.set_option(SOL_RDS, RDSD_STOP_ON_FAILURE, 1);
  warm_up(sender, client{far});
  sender.enable_events();
  const endpoint port = far.at(4000);

  proxy.hold(tcp_proxy::from_target);
  sender.send(port, "the hole", 1);
  far.await_counter("refusals_no_socket", 1);
  const client receiver{far, port};
  sender.send(port, "after the hole", 2);
  far.await_column("connections", "received", {"3"});
  proxy.release(tcp_proxy::from_target);
  EXPECT_EQ(take_outcomes(sender, 2)[port],
            (transcript{"#1 refused: no socket", "#2 refused: flow stopped"}));
  sender.resume(port);
  sender.send(port, "end");
  EXPECT_EQ(receive_until(receiver, "end"), transcript{});
}

using linger_0 = service;

TEST_F(linger_0, holds_when_the_process_is_killed_with_or_without_a_daemon) {
  const auto receiver = start_with_port(far, 4000, home);
  for (node* away : {&far, &home}) {
    child_process doomed{"sender", [&] {
                           const client own{home, 3000};
                           own.set_option(SOL_SOCKET, SO_LINGER, linger{1, 0});
                           ::raise(SIGSTOP);
                           own.send(port, "must not outlive its process");
                           ::raise(SIGKILL);
                         }};
    doomed.await_pause();
    away->stop();
    if (away == &far)
      home.await_column("links", "id", {});
    doomed.resume();
    ASSERT_EQ(doomed.wait(), 128 + SIGKILL);
    away->start();
    client{home, 3000}.send(port, "end");
    EXPECT_EQ(receive_until(receiver, "end"), transcript{});
  }
}

} // namespace
} // namespace rdsd::harness
