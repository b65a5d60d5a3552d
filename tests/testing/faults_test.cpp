// What each fault looks like from a socket.
#include "tests/testing/support.hpp"

namespace rdsd::test {
namespace {

using simulated_faults = linked_pair;
using enum rds::event_type;

TEST_F(simulated_faults, a_partition_holds_datagrams_until_it_heals_and_spares_others) {
  rds::socket c{net.address(2, 4000)};
  net.partition({0}, {1});
  a.send_to("held", to_b);
  b.send_to("held too", to_a);
  a.send_to("free", net.address(2, 4000));
  net.advance(1min);
  EXPECT_THAT(payloads_at(a), IsEmpty());
  EXPECT_THAT(payloads_at(b), IsEmpty());
  EXPECT_THAT(payloads_at(c), ElementsAre("free"));
  EXPECT_THAT(events_at(a), Contains(peer_down));

  net.heal(1, 0);
  ASSERT_TRUE(net.run_until_idle());
  EXPECT_THAT(payloads_at(a), ElementsAre("held too"));
  EXPECT_THAT(payloads_at(b), ElementsAre("held"));
  EXPECT_THAT(events_at(a), ElementsAre(peer_up, acknowledged));
}

TEST_F(simulated_faults, a_lost_ack_and_a_reboot_leave_a_delivered_datagram_in_doubt) {
  net.partition_one_way(1, 0);
  a.send_to("unconfirmed", to_b);
  EXPECT_EQ(b.receive().payload, "unconfirmed");
  EXPECT_FALSE(a.flush(1s));
  net.reboot(1);
  net.heal();
  EXPECT_TRUE(fails([&] { a.flush(); }, ECONNRESET, "the peer restarted"));
  EXPECT_THAT(events_at(a), Contains(peer_restarted));
}

TEST_F(simulated_faults, a_reset_loses_the_bytes_on_the_link_and_no_datagram) {
  net.set_latency(10ms);
  a.send_to("on its way", to_b);
  net.advance(5ms);
  net.reset_links(0, 1);
  EXPECT_EQ(b.receive().payload, "on its way");
  EXPECT_GT(elapsed(), 25ms); // Without the reset it is there within 20.
  a.flush();
  EXPECT_THAT(payloads_at(b), IsEmpty());
}

TEST_F(simulated_faults, sockets_and_datagrams_survive_their_daemons) {
  a.send_to("unread", to_b);
  a.flush();
  events_at(a);
  net.stop_daemon(0);
  net.stop_daemon(1);
  a.send_to("queued", to_b);
  EXPECT_FALSE(a.flush(1min));
  EXPECT_THAT(events_at(a), ElementsAre(daemon_away));
  net.start_daemon(0);
  net.start_daemon(1);
  a.flush();
  EXPECT_THAT(payloads_at(b), ElementsAre("unread", "queued"));
  EXPECT_THAT(events_at(a), Contains(daemon_back));
}

TEST_F(simulated_faults, a_reboot_takes_sockets_and_what_they_had_queued) {
  b.send_to("never left", to_a);
  net.power_off(1);
  EXPECT_TRUE(fails([&] { b.send_to("late", to_a); }, ENETDOWN));
  EXPECT_TRUE(fails([&] { b.receive(); }, ENETDOWN));
  pollfd entry{b.fd(), 0, 0};
  EXPECT_EQ(poll(&entry, 1, 0), 1);
  EXPECT_THAT(events_at(a), IsEmpty());
  net.advance(1min);
  EXPECT_THAT(events_at(a), ElementsAre(peer_down));

  a.send_to("for the successor", to_b);
  net.power_on(1);
  rds::socket successor{to_b};
  EXPECT_EQ(successor.receive().payload, "for the successor");
  EXPECT_THAT(payloads_at(a), IsEmpty());
}

TEST_F(simulated_faults, a_paused_node_answers_nothing_and_loses_nothing) {
  int ticks = 0;
  net.spawn(1, [&] {
    for (;; ++ticks)
      net.advance(1s);
  });
  net.advance(1500ms);
  net.pause(1);
  a.send_to("hello", to_b);
  EXPECT_FALSE(a.flush(1min));
  EXPECT_EQ(ticks, 1);
  net.resume(1);
  a.flush();
  net.advance(1ms);
  EXPECT_GE(ticks, 2);
  EXPECT_THAT(payloads_at(b), ElementsAre("hello"));
}

TEST_F(simulated_faults, a_full_receiver_holds_its_sender_back) {
  b.set_receive_buffer_bytes(4096);
  const std::string payload(1000, 'x');
  std::size_t sent = 0;
  for (; a.try_send_to(payload, to_b) == rds::send_status::sent; ++sent)
    net.advance(10ms);
  EXPECT_TRUE(a.backlog(to_b).congested);
  EXPECT_EQ(payloads_at(b).size(), sent);
  a.send_to(std::string(std::size_t{3} << 20, 'y'), to_b);
  EXPECT_EQ(b.receive().payload.size(), 3U << 20);
}

} // namespace
} // namespace rdsd::test
