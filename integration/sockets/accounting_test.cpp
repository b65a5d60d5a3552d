// Flush, backlog, the send buffer's shares and the event queue.
#include "integration/sockets/socket_pair.hpp"

#include <poll.h>

namespace rdsd::harness {
namespace {

using accounting = socket_pair;
using events = socket_pair;

TEST_F(accounting, flush_and_backlog_go_by_destination) {
  EXPECT_EQ(sender.flush(0), 0);
  sender.send(dead, "12345");
  sender.send(dead, "");
  sender.send(port, "123");
  EXPECT_EQ(sender.flush_to(port), 0);
  EXPECT_EQ(sender.flush_to({dead.address, 4001}, 0), 0);
  EXPECT_EQ(sender.flush_to(dead, 0), ETIMEDOUT);
  EXPECT_EQ(sender.flush(0), ETIMEDOUT);

  const auto counts = [](const rds_backlog& of) {
    return std::vector{of.datagrams, of.bytes, of.acknowledged, of.refused, of.in_doubt};
  };
  using numbers = std::vector<std::uint64_t>;
  EXPECT_EQ(counts(sender.backlog(dead)), (numbers{2, 5, 0, 0, 0}));
  EXPECT_EQ(counts(sender.backlog(port)), (numbers{0, 0, 1, 0, 0}));
  EXPECT_EQ(counts(sender.backlog()), (numbers{2, 5, 1, 0, 0}));
  sender.cancel(dead);
  EXPECT_EQ(counts(sender.backlog()), (numbers{0, 0, 1, 2, 0}));
}

TEST_F(accounting, a_flush_reports_the_latest_failure_once) {
  const auto unbound = client{home}.name();
  sender.send(unbound, "refused");
  deliver("a flush of another destination does not report it");
  EXPECT_EQ(sender.flush(), ECONNREFUSED);
  EXPECT_EQ(sender.flush(), 0);

  sender.send(unbound, "refused");
  wait_for("the refusal", [&] { return sender.backlog().refused == 2; });
  sender.send(dead, "cancelled");
  const auto name = dead.to_socket_address();
  ASSERT_EQ(rds_setsockopt(sender.fd(), SOL_RDS, RDS_CANCEL_SENT_TO, name.get(), name.length), 0);
  EXPECT_EQ(sender.flush(), ECANCELED);
  EXPECT_EQ(sender.flush(), 0);
}

TEST_F(accounting, a_flush_does_not_wait_for_what_is_sent_after_it) {
  sender.send(dead, "before");
  const background flushing{[&] { EXPECT_EQ(sender.flush(), ECANCELED); }};
  flushing.await_sleep();
  sender.send({dead.address, 4001}, "after");
  sender.cancel(dead);
}

TEST_F(accounting, cancel_needs_a_bound_socket_but_no_match) {
  const auto name = dead.to_socket_address();
  EXPECT_EQ(error_of(rds_cancel(client::unbound(home).fd(), name.get(), name.length)), ENOTCONN);
  deliver("acknowledged already");
  sender.cancel(dead);
  sender.cancel(port);
  deliver("end");
  EXPECT_EQ(receive_until(receiver, "end"), transcript{"acknowledged already"});
}

TEST_F(accounting, each_dead_destination_gets_half_of_what_is_left_and_at_least_one_datagram) {
  constexpr std::size_t charged_as_1_kib = 1016;
  sender.set_option(SOL_SOCKET, SO_SNDBUF, 65536);
  std::vector<std::size_t> taken;
  for (std::uint16_t each = 4000; each < 4009; ++each)
    taken.push_back(fill({dead.address, each}, charged_as_1_kib));
  EXPECT_EQ(taken, (std::vector<std::size_t>{32, 16, 8, 4, 2, 1, 1, 1, 1}));
  for (int i = 0; i < 10; ++i)
    sender.send(port, "a live destination still gets through");
  EXPECT_EQ(sender.flush_to(port), 0);
}

TEST_F(accounting, one_socket_can_reach_more_destinations_than_its_table_holds) {
  constexpr std::uint16_t count = 20'000;
  const node peer;
  for (std::uint16_t each = 2; each < 2 + count; ++each)
    sender.send(peer.at(each), "");
  EXPECT_EQ(sender.flush(), ECONNREFUSED);
  EXPECT_EQ(sender.backlog().refused, count);
  deliver("end");
}

TEST_F(events, the_queue_is_off_until_asked_for) {
  rds_event event{};
  EXPECT_EQ(error_of(rds_next_event(sender.fd(), &event, 0)), EINVAL);
  EXPECT_EQ(sender.enable_events(), sender.enable_events());
  EXPECT_EQ(error_of(rds_next_event(sender.fd(), &event, 0)), EAGAIN);
}

TEST_F(events, the_descriptor_is_readable_exactly_while_an_event_waits) {
  const int queue = sender.enable_events();
  deliver("the first to an address raises an event of its own");
  home.counter("sockets_opened"); // Once the daemon has answered, no wake-up is on its way.
  while (polls(queue, POLLIN, {}))
    sender.next_event();
  for (std::uint64_t cookie = 1; cookie <= 300; ++cookie) {
    ASSERT_FALSE(polls(queue, POLLIN, {})) << "round " << cookie;
    sender.send(port, "x", cookie);
    ASSERT_TRUE(polls(queue, POLLIN));
    rds_event event{};
    ASSERT_EQ(error_of(rds_next_event(sender.fd(), &event, 0)), 0);
    ASSERT_EQ(event.type, RDSD_EVENT_ACKNOWLEDGED);
    ASSERT_EQ(event.reason, RDSD_REASON_NONE);
    ASSERT_EQ(event.cookie, cookie);
    ASSERT_EQ(event.count, 1U);
    ASSERT_EQ(destination_of(event), port);
  }
  EXPECT_FALSE(polls(sender.fd(), POLLIN, {})) << "events are not datagrams";
}

TEST_F(events, wait_in_the_order_of_sending_until_they_are_read) {
  sender.enable_events();
  sender.send(port, "", 1);
  deliver("without a cookie");
  receiver.close();
  sender.send(port, "", 3);
  EXPECT_EQ(sender.flush(), ECONNREFUSED);
  const client heir{home, port};
  for (std::uint64_t cookie = 4; cookie < 100'004; ++cookie)
    sender.send(port, "", cookie);
  EXPECT_EQ(sender.flush(), 0);
  EXPECT_EQ(take_outcomes(sender, 100'003)[port],
            (transcript{"2 acknowledged up to #0", "#3 refused: no socket",
                        "100000 acknowledged up to #100003"}));
}

TEST_F(events, name_the_destination_that_has_room_again) {
  const endpoint also_dead{dead.address, 4001};
  sender.enable_events();
  fill(dead);
  fill(also_dead);
  sender.set_option(SOL_SOCKET, SO_SNDBUF, 4096);
  sender.cancel(also_dead);
  EXPECT_EQ(take_writable_event(sender), also_dead);
  EXPECT_EQ(sender.try_send(also_dead, "x"), 0);
  EXPECT_EQ(sender.try_send(dead, "x"), EAGAIN);
}

TEST(reasons, each_has_its_own_words) {
  std::set<std::string> texts{rds_reason_text(1000)};
  for (std::uint32_t reason = RDSD_REASON_NONE; reason <= RDSD_REASON_FLOW_STOPPED; ++reason)
    EXPECT_TRUE(texts.insert(rds_reason_text(reason)).second) << reason;
}

} // namespace
} // namespace rdsd::harness
