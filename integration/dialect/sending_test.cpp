// What a node sends to a kernel over TCP, and when it believes that to have arrived.
#include "integration/dialect/scripted_kernel.hpp"

namespace rdsd::harness {
namespace {

using testing::ElementsAre;

TEST_F(lower_kernel, must_prove_that_it_has_read_before_a_flush_succeeds) {
  const auto wire = link_up();
  socket.send(kernel.at(its_port), "one");
  const auto first_ping = kernel.read_until(wire, &kernel_message::is_ping);
  EXPECT_THAT(kernel.delivered, ElementsAre("one"));
  EXPECT_EQ(socket.flush(0), ETIMEDOUT);

  socket.send(kernel.at(its_port), "two");
  kernel.read_until(wire, &kernel_message::is_data);
  kernel.pong(wire, first_ping);
  wait_for("the first proof", [this] { return socket.backlog().datagrams == 1; });
  EXPECT_EQ(socket.flush(0), ETIMEDOUT);
  kernel.take_and_prove(wire, 2);
  EXPECT_EQ(socket.flush(), 0);
  EXPECT_FALSE(socket.try_receive());
}

TEST_F(lower_kernel, has_its_traffic_counted_without_the_proofs) {
  const auto wire = link_up();
  socket.send(kernel.at(its_port), "one");
  kernel.take_and_prove(wire, 1);
  kernel.send(wire, its_port, our_port, "reply");
  EXPECT_EQ(socket.receive().payload, "reply");
  for (const char* list : {"peers", "links"}) {
    EXPECT_EQ(home.total(list, "bytes_sent"), 3U);
    EXPECT_EQ(home.total(list, "datagrams_received"), 1U);
    EXPECT_EQ(home.total(list, "bytes_received"), 5U);
  }
}

TEST_F(lower_kernel, must_prove_it_to_rds_send_too) {
  const auto wire = link_up();
  const auto rds_send = [this](const char* timeout) {
    return start_on(home,
                    {"rds-send", "--timeout", timeout, to_string(kernel.at(its_port)), "hello"});
  };
  auto answered = rds_send("600");
  kernel.take_and_prove(wire, 1);
  EXPECT_EQ(answered->wait(), 0);
  EXPECT_NE(rds_send("0.3")->wait(), 0);
}

TEST_F(lower_kernel, is_asked_again_if_it_drops_a_pong) {
  const auto wire = link_up();
  socket.send(kernel.at(its_port), "one");
  kernel.read_until(wire, &kernel_message::is_ping);
  kernel.take_and_prove(wire, 1);
  EXPECT_EQ(socket.flush(), 0);
  EXPECT_THAT(kernel.delivered, ElementsAre("one"));
}

TEST_F(lower_kernel, proves_nothing_with_a_pong_that_is_left_over_from_an_old_link) {
  auto wire = link_up();
  socket.send(kernel.at(its_port), "one");
  const auto stale = kernel.read_until(wire, &kernel_message::is_ping);
  socket.send(kernel.at(its_port), "two");
  wire.reset();
  wire = link_up();
  kernel.read_until(wire, &kernel_message::is_ping);
  kernel.pong(wire, stale);
  kernel.send(wire, its_port, our_port, "behind the pong");
  EXPECT_EQ(socket.receive().payload, "behind the pong");
  EXPECT_EQ(socket.flush(0), ETIMEDOUT);
}

TEST_F(lower_kernel, gets_retransmissions_flagged_and_ahead_of_all_else_that_has_a_number) {
  auto wire = link_up();
  socket.send(kernel.at(its_port), "read");
  const auto original = kernel.read_until(wire, &kernel_message::is_data);
  socket.send(kernel.at(its_port), "unread");
  home.await_counter("datagrams_sent", 2);
  wire.reset();
  home.await_counter("links_lost", 1);
  socket.send(kernel.at(its_port), "new");

  kernel.heard.clear();
  wire = link_up();
  kernel.send(wire, 1, 0, "");
  kernel.take_and_prove(wire, 3);
  EXPECT_EQ(socket.flush(), 0);
  EXPECT_THAT(kernel.delivered, ElementsAre("read", "unread", "new"));
  EXPECT_EQ(kernel.heard.at(0).number, original.number);
  EXPECT_EQ(kernel.heard.at(1).payload, "unread");
  for (std::size_t i = 0; i < kernel.heard.size(); ++i)
    EXPECT_EQ(kernel.heard[i].flags, i < 2 ? retransmitted_flag : 0) << "message " << i;
}

TEST_F(lower_kernel, gets_nothing_twice_from_a_daemon_that_was_killed) {
  auto wire = link_up();
  socket.send(kernel.at(its_port), "read");
  kernel.read_until(wire, &kernel_message::is_ping);
  socket.send(kernel.at(its_port), "unread");
  home.await_counter("datagrams_sent", 2);
  home.restart();
  socket.send(kernel.at(its_port), "new");
  wire = link_up();
  kernel.take_and_prove(wire, 3);
  EXPECT_EQ(socket.flush(), 0);
  EXPECT_THAT(kernel.delivered, ElementsAre("read", "unread", "new"));
}

TEST_F(lower_kernel, takes_the_retransmissions_of_a_node_that_has_lost_its_state) {
  auto wire = link_up();
  for (int i = 0; i < 100; ++i)
    socket.send(kernel.at(its_port), "earlier");
  kernel.take_and_prove(wire, 100);
  home.lose_state();
  home.start();
  const client successor{home, our_port};
  wire = link_up();
  successor.send(kernel.at(its_port), "unread at first");
  home.await_counter("datagrams_sent", 1);
  wire.reset();
  wire = link_up();
  kernel.pong(wire, kernel.read_until(wire, &kernel_message::is_ping));
  EXPECT_EQ(successor.flush(), 0);
  EXPECT_EQ(kernel.delivered.back(), "unread at first");
}

TEST_F(lower_kernel, is_not_sent_a_cancelled_datagram_again) {
  socket.enable_events();
  auto wire = link_up();
  socket.send(kernel.at(its_port), "cancelled", 1);
  home.await_counter("datagrams_sent", 1);
  wire.reset();
  home.await_counter("links_lost", 1);
  socket.cancel(kernel.at(its_port));
  socket.send(kernel.at(its_port), "kept", 2);
  wire = link_up();
  kernel.take_and_prove(wire, 1);
  EXPECT_THAT(kernel.delivered, ElementsAre("kept"));
  EXPECT_THAT(take_outcomes(socket, 2).at(kernel.at(its_port)),
              ElementsAre("#1 in doubt: cancelled", "1 acknowledged up to #2"));
}

TEST_F(lower_kernel, holds_back_only_the_port_that_its_map_shows) {
  const auto wire = link_up();
  wire.write(kernel_message::map_of({its_port}).bytes());
  kernel.send(wire, its_port, our_port, "behind the map");
  ASSERT_EQ(socket.receive().payload, "behind the map");
  socket.send(kernel.at(its_port), "held");
  socket.send(kernel.at(its_port + 1), "free");
  kernel.take_and_prove(wire, 1);
  EXPECT_EQ(socket.flush_to(kernel.at(its_port + 1)), 0);
  EXPECT_THAT(kernel.delivered, ElementsAre("free"));

  wire.write(kernel_message::map_of({}).bytes());
  kernel.take_and_prove(wire, 2);
  EXPECT_EQ(socket.flush(), 0);
  EXPECT_THAT(kernel.delivered, ElementsAre("free", "held"));
}

TEST_F(lower_kernel, is_pinged_by_a_socket_which_gets_only_its_own_pong) {
  const auto wire = link_up();
  socket.send(kernel.at(0), "");
  const auto ping = kernel.read_until(wire, &kernel_message::is_ping);
  EXPECT_EQ(ping.from, our_port);
  kernel.pong(wire, ping);
  kernel.take_and_prove(wire, 0);
  kernel.send(wire, its_port, our_port, "last");
  EXPECT_EQ(socket.receive().from, kernel.at(0));
  EXPECT_EQ(socket.receive().payload, "last");
  EXPECT_EQ(socket.flush(), 0);
}

TEST_F(higher_kernel, gets_every_size_whole) {
  std::vector<std::string> sent;
  for (const std::size_t size : {0U, 1U, 4095U, 4096U, 4097U, 65536U, 300'000U, 1U << 20, 7U})
    socket.send(kernel.at(its_port), sent.emplace_back(random_bytes(size, size)));
  const auto wire = kernel.answer();
  kernel.take_and_prove(wire, sent.size());
  EXPECT_EQ(socket.flush(), 0);
  EXPECT_TRUE(kernel.delivered == sent);
}

} // namespace
} // namespace rdsd::harness
