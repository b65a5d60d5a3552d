// The keeper, and what clients see while it holds their sockets for a daemon that is away.
#include "integration/harness/cluster.hpp"
#include "integration/harness/steady_stream.hpp"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <poll.h>

namespace rdsd::harness {
namespace {

class keeper : public testing::Test {
protected:
  void await_end() const {
    wait_for("the keeper to exit", [&] { return has_ended(pid); });
  }

  node home;
  node far;
  client sender{home};
  client receiver{far};
  endpoint port = receiver.name();
  pid_t pid = home.keepers().at(0);
};

TEST_F(keeper, has_a_name_and_a_session_of_its_own) {
  // The daemon does not wait for it to start.
  EXPECT_TRUE(eventually(
      [&] { return read_file("/proc/" + std::to_string(pid) + "/comm") == "rds-keeper\n"; }));
  EXPECT_NE(::getsid(pid), ::getsid(home.process().pid()));
  home.restart();
  EXPECT_EQ(home.keepers(), std::vector{pid});
}

TEST_F(keeper, sends_queue_and_received_data_is_readable_while_the_daemon_is_away) {
  receiver.send(sender.name(), "before");
  ASSERT_EQ(receiver.flush(), 0);
  const auto name = sender.name();
  const auto id = sender.option<std::uint64_t>(SOL_RDS, RDSD_SOCKET_ID);
  home.kill();
  EXPECT_TRUE(polls(sender.fd(), POLLIN, {}));
  EXPECT_FALSE(polls(sender.fd(), POLLHUP, {}));
  EXPECT_EQ(sender.receive().payload, "before");
  EXPECT_FALSE(sender.try_receive());
  sender.set_option(SOL_SOCKET, SO_RCVBUF, 8192);
  sender.send(port, "meanwhile");
  receiver.send(name, "back");
  EXPECT_EQ(sender.flush(10), ETIMEDOUT);

  home.start();
  const auto got = receiver.receive();
  EXPECT_EQ(got.payload, "meanwhile");
  EXPECT_EQ(got.from, name);
  EXPECT_EQ(sender.receive().payload, "back");
  EXPECT_EQ(sender.flush(), 0);
  EXPECT_EQ(sender.option<std::uint64_t>(SOL_RDS, RDSD_SOCKET_ID), id);
  EXPECT_EQ(home.column("sockets", "receive_buffer_bytes"), transcript{"8192"});
  EXPECT_EQ(home.column("sockets", "pid"), transcript{std::to_string(::getpid())});
  EXPECT_EQ(client::unbound(home).try_bind(name), EADDRINUSE);
}

TEST_F(keeper, calls_that_need_an_answer_wait_for_the_next_daemon) {
  const auto unbound = client::unbound(home);
  const endpoint dead{fresh_loopback_address(), 4000};
  sender.send(dead, "cancelled");
  home.stop();
  child_process opening{"opening", [&] { client{home}.send(port, "opened"); }};
  background binding{[&] { EXPECT_EQ(unbound.try_bind(home.at(4000)), 0); }};
  background cancelling{[&] { sender.cancel(dead); }};
  binding.await_sleep();
  cancelling.await_sleep();
  wait_for("rds_socket to wait", [&] { return is_asleep(opening.pid()); });

  home.start();
  binding.finish();
  cancelling.finish();
  EXPECT_EQ(unbound.name(), home.at(4000));
  EXPECT_EQ(sender.flush(), ECANCELED);
  EXPECT_EQ(opening.wait(), 0);
  EXPECT_EQ(receiver.receive().payload, "opened");
}

TEST_F(keeper, a_port_that_was_closed_meanwhile_is_free_and_its_datagrams_come_first) {
  const auto name = sender.name();
  home.kill();
  sender.send(port, "lingered");
  sender.close();
  home.start();
  client{home, name}.send(port, "end");
  EXPECT_EQ(receive_until(receiver, "end"), transcript{"lingered"});
}

TEST_F(keeper, a_killed_one_is_replaced_and_its_successor_carries_a_restart) {
  numbered_client left{home};
  numbered_client right{far};
  const steady_stream rightwards{left, right};
  const steady_stream leftwards{right, left};
  for (int round = 0; round < 5; ++round) {
    kill_and_await(pid);
    wait_for("another keeper", [&] {
      const auto now = home.keepers();
      return now.size() == 1 && std::exchange(pid, now[0]) != now[0];
    });
    home.restart();
    rightwards.await_progress();
  }
  EXPECT_EQ(home.status().at("node").at("starts"), 6);
}

TEST_F(keeper, killed_with_its_daemon_it_takes_the_sockets_along) {
  warm_up(sender, receiver);
  receiver.send(sender.name(), "kept");
  ASSERT_EQ(receiver.flush(), 0);
  const auto name = sender.name();
  home.process().pause();
  kill_and_await(pid);
  home.kill();
  EXPECT_TRUE(polls(sender.fd(), POLLHUP));
  EXPECT_EQ(sender.receive().payload, "kept");
  EXPECT_EQ(sender.try_send(port, "x"), ENETDOWN);
  EXPECT_EQ(sender.backlog().datagrams, 0U) << "a send that fails must not have queued anything";

  home.start();
  EXPECT_EQ(home.status().at("node").at("starts"), 1);
  warm_up(client{home, name}, receiver);
  EXPECT_EQ(far.counter("peer_restarts"), 1U);
  EXPECT_EQ(sender.try_send(port, "x"), ENETDOWN);
}

TEST_F(keeper, without_a_daemon_it_exits_after_the_last_socket) {
  warm_up(sender, receiver);
  home.stop();
  EXPECT_FALSE(has_ended(pid));
  sender.close();
  await_end();
}

TEST_F(keeper, without_a_daemon_it_exits_when_lingering_ends) {
  sender.set_option(SOL_SOCKET, SO_LINGER, linger{1, 1});
  home.stop();
  sender.send(port, "given up");
  const auto closed = std::chrono::steady_clock::now();
  sender.close();
  await_end();
  EXPECT_GE(std::chrono::steady_clock::now() - closed, std::chrono::seconds{1});
}

TEST(keepers, further_ones_start_at_the_descriptor_limit_and_all_carry_a_restart) {
  node home{{.descriptor_limit = 128}};
  std::deque<numbered_client> sockets;
  while (home.keepers().size() < 2)
    sockets.emplace_back(home);
  sockets.back().enable_events();
  for (auto& each : sockets)
    each.send_next(sockets.front().name());
  const auto keepers = home.keepers();
  home.restart();
  EXPECT_EQ(home.keepers().size(), keepers.size());
  sockets.front().receive_next(sockets.size());
  for (auto& each : sockets) {
    sockets.back().send_next(each.name());
    each.receive_next();
    EXPECT_EQ(each.flush(), 0);
  }
  take_event(sockets.back(), RDSD_EVENT_DAEMON_BACK);
  home.lose_state();
  EXPECT_TRUE(eventually([&] { return std::ranges::all_of(keepers, has_ended); }));
}

} // namespace
} // namespace rdsd::harness
