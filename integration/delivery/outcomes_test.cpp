// Refusals, cancels and lingering: what becomes of a datagram, and how its sender learns of it.
#include "integration/harness/cluster.hpp"

#include <gtest/gtest.h>

#include <csignal>

namespace rdsd::harness {
namespace {

class outcomes : public testing::Test {
protected:
  /// Leaves the second node stopped, and the first aware of that.
  void stop_peer() {
    net[1].stop();
    net[0].await_column("links", "id", {});
  }

  cluster net{2};
  client sender{net[0], 3000};
  endpoint port = net[1].at(4000);
  endpoint other_port = net[1].at(4001);
};

TEST_F(outcomes, events_give_each_datagrams_end_with_its_cookie) {
  const client receiver{net[1], port};
  sender.enable_events();
  constexpr std::uint64_t top = UINT64_MAX;
  sender.send(port, "a", 10);
  sender.send(other_port, "b", 11);
  sender.send(port, "c", top);
  sender.send(other_port, "", 13);
  auto told = take_outcomes(sender, 4);
  EXPECT_EQ(told[port], transcript{"2 acknowledged up to #" + std::to_string(top)});
  EXPECT_EQ(told[other_port], (transcript{"#11 refused: no socket", "#13 refused: no socket"}));
  EXPECT_EQ(receive_until(receiver, "c"), transcript{"a"});
  EXPECT_EQ(net[0].counter("datagrams_refused"), 2U);
  EXPECT_EQ(net[1].counter("refusals_no_socket"), 2U);
}

TEST_F(outcomes, a_port_refuses_before_it_is_bound_and_after_it_is_closed) {
  sender.send(port, random_bytes(1, 300'000));
  EXPECT_EQ(sender.flush(), ECONNREFUSED);
  client receiver{net[1], port};
  warm_up(sender, receiver);
  receiver.close();
  sender.send(port, "too late");
  EXPECT_EQ(sender.flush(), ECONNREFUSED);
  net[1].await_column("connections", "refusals_kept", {"0"});
}

TEST_F(outcomes, a_refusal_survives_a_reset_even_if_the_port_is_bound_by_then) {
  warm_up(sender, client{net[1]});
  sender.enable_events();
  net[1].process().pause();
  sender.send(port, "refused", 1);
  net[0].await_column("connections", "sent", {"2"});
  // The sender drops its end first, so the refusal cannot come back over this link.
  break_link(net[0]);
  net[1].process().resume();
  net[1].await_counter("refusals_no_socket", 1);
  const client receiver{net[1], port};
  sender.send(port, "accepted", 2);
  EXPECT_EQ(take_outcomes(sender, 2)[port],
            (transcript{"#1 refused: no socket", "1 acknowledged up to #2"}));
  EXPECT_EQ(receive_until(receiver, "accepted"), transcript{});
}

TEST_F(outcomes, refusals_and_acks_stay_apart_under_resets) {
  constexpr std::size_t per_round = 100;
  numbered_client mixer{net[0]};
  numbered_client receiver{net[1], {}, port.port};
  mixer.enable_events();
  transcript refusals;
  for (std::size_t round = 0; round < volume(40, 6); ++round) {
    for (std::size_t i = 0; i < per_round; ++i) {
      mixer.send_next(port);
      mixer.send_next(other_port);
      refusals.push_back('#' + std::to_string(refusals.size() + 1) + " refused: no socket");
    }
    break_link(net[round % 2]);
    receiver.receive_next(per_round);
  }
  const auto count = std::to_string(refusals.size());
  auto told = take_outcomes(mixer, 2 * refusals.size());
  EXPECT_EQ(told[port], transcript{count + " acknowledged up to #" + count});
  EXPECT_EQ(told[other_port], refusals);
  EXPECT_FALSE(receiver.try_receive());
  // The last reset may have left no link.
  warm_up(sender, receiver);
}

TEST_F(outcomes, a_cancel_refuses_what_has_not_left_for_exactly_that_port) {
  stop_peer();
  sender.enable_events();
  sender.send(port, "cancelled", 1);
  sender.send(other_port, "for another port", 2);
  sender.send(port, "cancelled too", 3);
  sender.cancel(port);
  sender.send(port, "after the cancel", 4);
  EXPECT_EQ(sender.backlog().datagrams, 2U);

  const auto receiver = start_with_port(net[1], port.port, net[0]);
  EXPECT_EQ(receive_until(receiver, "after the cancel"), transcript{});
  auto told = take_outcomes(sender, 4);
  EXPECT_EQ(told[port], (transcript{"#1 refused: cancelled", "#3 refused: cancelled",
                                    "1 acknowledged up to #4"}));
  EXPECT_EQ(told[other_port], transcript{"#2 refused: no socket"});
}

TEST_F(outcomes, a_datagram_cancelled_halfway_arrives_whole_or_not_at_all) {
  const client receiver{net[1], port};
  warm_up(sender, receiver);
  sender.set_option(SOL_SOCKET, SO_SNDBUF, RDSD_MAX_BUFFER);
  const auto size = volume(RDSD_MAX_DATAGRAM, 2U << 20);
  const auto cancelled = random_bytes(1, size);
  const auto successor = random_bytes(2, size);
  net[1].process().pause();
  const auto packets = net[0].counter("packets_sent");
  sender.send(port, cancelled);
  net[0].await_counter("packets_sent", packets + 1);
  sender.cancel(port);
  EXPECT_EQ(sender.flush(), ECONNRESET);
  sender.send(port, successor); // It takes the other's place in the channel.
  net[1].process().resume();
  const auto before = receive_until(receiver, successor);
  EXPECT_TRUE(before.empty() || before == std::vector{cancelled});
  EXPECT_EQ(sender.flush(), 0);
}

TEST_F(outcomes, datagrams_linger_after_close_ahead_of_the_ports_next_owner) {
  stop_peer();
  sender.send(port, "first");
  sender.send(port, "second");
  sender.close();
  net[0].await_column("sockets", "state", {"lingering"});
  const client heir{net[0], 3000};
  heir.send(port, "from the heir");

  const auto receiver = start_with_port(net[1], port.port, net[0]);
  EXPECT_EQ(receive_until(receiver, "from the heir"), (transcript{"first", "second"}));
  net[0].await_column("sockets", "state", {"open"});
}

TEST_F(outcomes, datagrams_linger_after_their_process_exits_or_is_killed) {
  const client receiver{net[1], port};
  net[1].process().pause();
  for (const bool killed : {false, true}) {
    child_process process{"sender", [&] {
                            const client doomed{net[0], 3001};
                            doomed.send(port, killed ? "killed" : "exited");
                            if (killed)
                              ::kill(::getpid(), SIGKILL);
                            ::_exit(0);
                          }};
    ASSERT_EQ(process.wait(), killed ? 128 + SIGKILL : 0);
  }
  net[1].process().resume();
  EXPECT_EQ(receive_until(receiver, "killed"), transcript{"exited"});
}

TEST_F(outcomes, lingering_ends_when_its_time_is_up) {
  stop_peer();
  sender.set_option(SOL_SOCKET, SO_LINGER, linger{1, 1});
  sender.send(port, "given up");
  sender.close();
  net[0].await_column("sockets", "state", {});

  const auto receiver = start_with_port(net[1], port.port, net[0]);
  client{net[0], 3000}.send(port, "end");
  EXPECT_EQ(receive_until(receiver, "end"), transcript{});
}

TEST_F(outcomes, unread_datagrams_die_with_their_socket_and_are_counted) {
  client receiver{net[1], port};
  for (const char* each : {"read", "unread", "unread"})
    sender.send(port, each);
  ASSERT_EQ(sender.flush(), 0);
  EXPECT_EQ(receiver.receive().payload, "read");
  receiver.close();
  const client heir{net[1], port};
  EXPECT_FALSE(heir.try_receive());
  net[1].await_counter("datagrams_unread_at_close", 1);
  EXPECT_EQ(net[1].counter("datagrams_unread_at_close"), 2U);
}

} // namespace
} // namespace rdsd::harness
