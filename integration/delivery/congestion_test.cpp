// A full receiver pushes back on those who send to it, and on nobody else.
#include "integration/harness/cluster.hpp"

#include <gtest/gtest.h>

#include <poll.h>

namespace rdsd::harness {
namespace {

constexpr int receive_buffer_bytes = 65536;
constexpr size_mix one_kib{1024, 1024};

/// The receiver has not read, and the sender has been told that its port is congested.
class congested_port : public testing::Test {
protected:
  congested_port() {
    receiver.set_option(SOL_SOCKET, SO_RCVBUF, receive_buffer_bytes);
    sender.set_option(SOL_SOCKET, SO_SNDBUF, 8 * receive_buffer_bytes);
    sender.enable_events();
    sender.congest(port);
  }

  void drain() {
    receiver.receive_next(sender.sent_to(port));
    EXPECT_EQ(sender.flush(), 0);
    EXPECT_FALSE(receiver.try_receive());
  }

  cluster net{2};
  numbered_client sender{net[0], one_kib};
  numbered_client receiver{net[1], one_kib, 4000};
  endpoint port = receiver.name();
};

TEST_F(congested_port, shows_in_status_and_holds_a_bounded_amount) {
  EXPECT_EQ(sender.backlog(port).congested, 1U);
  EXPECT_EQ(net[0].column("connections", "congested_ports"), transcript{"[4000]"});
  EXPECT_EQ(net[1].column("sockets", "congested"), transcript{"true"});
  EXPECT_LE(net[1].total("sockets", "unread_bytes"), 2U * receive_buffer_bytes + 1024);
  drain();
  net[0].await_column("connections", "congested_ports", {"[]"});
  net[1].await_column("sockets", "congested", {"false"});
}

TEST_F(congested_port, holds_up_no_other_port_on_its_link) {
  const auto count = volume(20'000, 1000);
  numbered_client bystander{net[1], one_kib};
  background reading{[&] { bystander.receive_next(count); }};
  sender.send_next(bystander.name(), count);
  reading.finish();
  EXPECT_EQ(sender.flush_to(bystander.name()), 0);
  EXPECT_EQ(sender.try_send_next(port), ENOBUFS);

  receiver.send_next(sender.name(), 10); // It can still send.
  sender.receive_next(10);
  drain();
}

TEST_F(congested_port, holds_back_every_socket_that_sends_to_it) {
  numbered_client second{net[0], one_kib};
  second.congest(port);
  EXPECT_EQ(second.backlog().acknowledged, 0U);
  receiver.receive_next(sender.sent_to(port) + second.sent_to(port));
  EXPECT_EQ(second.flush(), 0);
}

TEST_F(congested_port, wakes_a_blocked_sender_when_it_clears) {
  const auto count = sender.sent_to(port) + 1;
  background blocked{[&] { sender.send_next(port); }};
  blocked.await_sleep();
  receiver.receive_next(count);
  blocked.finish();
}

TEST_F(congested_port, wakes_a_poller_and_raises_an_event_when_it_clears) {
  EXPECT_FALSE(polls(sender.fd(), POLLOUT, {}));
  drain();
  EXPECT_TRUE(polls(sender.fd(), POLLOUT));
  EXPECT_EQ(take_writable_event(sender), port);
  EXPECT_TRUE(eventually([&] { return sender.try_send_next(port) == 0; }));
}

TEST_F(congested_port, stays_congested_across_a_reset) {
  break_link(net[1]);
  warm_up(client{net[0]}, client{net[1]});
  EXPECT_EQ(sender.try_send_next(port), ENOBUFS);
  drain();
}

TEST_F(congested_port, clears_although_the_link_was_down_at_the_time) {
  net[0].process().pause();
  break_link(net[1]);
  const auto held = net[1].total("sockets", "unread_datagrams");
  receiver.receive_next(held);
  net[1].await_column("sockets", "congested", {"false"});
  net[0].process().resume();
  background reading{
      [&, count = sender.sent_to(port) + 1 - held] { receiver.receive_next(count); }};
  sender.send_next(port);
  reading.finish();
}

TEST_F(congested_port, lets_a_blocked_sender_go_when_it_is_closed) {
  background blocked{[&] { sender.send_next(port); }};
  blocked.await_sleep();
  receiver.close();
  blocked.finish();
  EXPECT_EQ(sender.flush(), ECONNREFUSED);
  const auto ends = sender.backlog(port);
  EXPECT_EQ(ends.acknowledged + ends.refused, sender.sent_to(port));
  EXPECT_EQ(ends.acknowledged, net[1].counter("datagrams_delivered"));
}

TEST_F(congested_port, lets_a_blocked_sender_go_when_its_node_loses_its_state) {
  background blocked{[&] { sender.send_next(port); }};
  blocked.await_sleep();
  net[1].lose_state();
  net[1].start();
  blocked.finish();
  EXPECT_EQ(sender.flush(), ECONNREFUSED);
}

TEST(congestion, senders_on_several_nodes_all_get_through_a_small_buffer) {
  const auto count = volume(5000, 200);
  constexpr size_mix sizes{.rare_most = 20'000};
  cluster net{3};
  numbered_client receiver{net[0], sizes};
  receiver.set_option(SOL_SOCKET, SO_RCVBUF, 8192);
  std::deque<numbered_client> senders;
  std::deque<background> threads;
  for (std::size_t i = 0; i < 6; ++i) {
    auto& sender = senders.emplace_back(net[i % 3], sizes);
    threads.emplace_back([&] {
      sender.send_next(receiver.name(), count);
      EXPECT_EQ(sender.flush(), 0);
    });
  }
  net[0].await_counter("ports_congested", 1);
  receiver.receive_next(count * senders.size());
  threads.clear();
  EXPECT_FALSE(receiver.try_receive());
}

} // namespace
} // namespace rdsd::harness
