// The C++ interface, against real daemons.
#include "integration/tools/support.hpp"

#include <rdsd/socket.hpp>

#include <linux/rds.h>

#include <unordered_set>

namespace rdsd::harness {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

static_assert(rds::timeout{1us}.milliseconds() == 1);
static_assert(rds::timeout{1.5s}.milliseconds() == 1500);
static_assert(rds::timeout{-1ms}.milliseconds() == 0);
static_assert(rds::timeout{std::chrono::nanoseconds::max()}.milliseconds() == -1);
static_assert(!std::convertible_to<char (&)[8], rds::const_buffer>);
static_assert(!std::convertible_to<std::vector<int>&, rds::const_buffer>);
static_assert(!std::convertible_to<std::string_view, rds::mutable_buffer>);
static_assert(!std::convertible_to<std::string&&, rds::mutable_buffer>);

auto fails_with(std::errc code) {
  return testing::Throws<std::system_error>(
      testing::Property(&std::system_error::code, testing::Eq(code)));
}

TEST(cpp_endpoint, text_goes_in_and_comes_out) {
  for (const char* text : {"127.0.0.1:4000", "0.0.0.0:0", "[2001:db8::1]:65535", "[fe80::1%1]:7"})
    EXPECT_EQ(rds::endpoint::parse(text).to_string(), text);
  EXPECT_EQ(rds::endpoint{}, rds::endpoint::parse("0.0.0.0:0"));
  EXPECT_EQ(rds::endpoint::resolve("localhost:9").front().to_string(), "127.0.0.1:9");
  EXPECT_EQ(rds::endpoint::resolve("::1", 9).front().with_port(8).to_string(), "[::1]:8");
}

TEST(cpp_endpoint, only_numeric_text_with_a_port_is_parsed) {
  for (const auto& text : {""s, "127.0.0.1"s, "[::1]"s, "::1:80"s, "localhost:80"s, "[::1:80"s,
                           "010.0.0.1:80"s, "127.0.0.1:"s, "127.0.0.1:-1"s, "127.0.0.1\0x:80"s})
    EXPECT_THAT([&] { rds::endpoint::parse(text); }, fails_with(std::errc::invalid_argument))
        << text;
}

TEST(cpp_endpoint, it_can_be_a_key) {
  const auto one = rds::endpoint::parse("127.0.0.1:1");
  EXPECT_LT(one, one.with_port(2));
  EXPECT_EQ((std::unordered_set{one, one.with_port(2), one.with_port(1)}).size(), 2U);
}

class cpp_socket : public two_nodes {
protected:
  static rds::socket open_on(const node& home, std::uint16_t port) {
    const daemon_choice choice{home.socket_path()};
    rds::socket socket{to_string(home.at(port))};
    socket.set_send_timeout(patience());
    socket.set_receive_timeout(patience());
    return socket;
  }

  rds::event next_event_where(const std::function<bool(rds::event_type)>& is_wanted) {
    for (;;)
      if (const auto event = sender.next_event(patience()).value(); is_wanted(event.type))
        return event;
  }
  rds::event next_outcome() {
    return next_event_where([](auto type) { return type <= rds::event_type::in_doubt; });
  }
  rds::event next(rds::event_type wanted) {
    return next_event_where([&](auto type) { return type == wanted; });
  }

  rds::socket sender = open_on(a, 0);
  rds::socket receiver = open_on(b, 4000);
  const rds::endpoint to = receiver.local_endpoint();
  const rds::endpoint unbound = to.with_port(4001);
};

TEST_F(cpp_socket, any_run_of_bytes_can_be_sent) {
  const std::array<std::byte, 2> bytes{std::byte{'b'}, std::byte{0}};
  sender.send_to("literal", to);
  sender.send_to("a\0b"s, to);
  sender.send_to(std::span{bytes}, to);
  sender.send_to({"pointer", 5}, to);
  sender.connect(to);
  EXPECT_EQ(sender.remote_endpoint(), to);
  sender.send({});
  sender.send(rds::gather("ga", std::string_view{"the"}, std::vector<unsigned char>{'r'}));
  ASSERT_TRUE(sender.flush(patience()));
  for (const auto& expected : {"literal"s, "a\0b"s, "b\0"s, "point"s, ""s, "gather"s}) {
    const rds::datagram got = receiver.receive();
    EXPECT_EQ(got.payload, expected);
    EXPECT_EQ(got.from, sender.local_endpoint());
  }
}

TEST_F(cpp_socket, a_datagram_can_be_peeked_at_scattered_and_truncated) {
  receiver.report_sender_ids();
  sender.send_to("abcdef", to);
  EXPECT_EQ(receiver.peek().full_size, 6U);
  std::array<char, 2> head{};
  std::string body(3, '.');
  EXPECT_EQ(receiver.try_peek(head).value().size, 2U);
  const rds::received got = receiver.receive(rds::scatter(head, body));
  EXPECT_THAT(head, testing::ElementsAre('a', 'b'));
  EXPECT_EQ(body, "cde");
  EXPECT_EQ(got.size, 5U);
  EXPECT_TRUE(got.truncated());
  EXPECT_EQ(got.sender_id, sender.id());
}

TEST_F(cpp_socket, having_to_wait_is_a_result_but_a_set_timeout_throws) {
  std::string room(8, '.');
  EXPECT_FALSE(receiver.try_receive(room));
  EXPECT_FALSE(receiver.try_peek());
  EXPECT_FALSE(receiver.receive(room, 5ms));
  receiver.set_receive_timeout(0s);
  EXPECT_THAT([&] { receiver.receive(room); }, fails_with(std::errc::timed_out));
  sender.send_to("late", to);
  EXPECT_EQ(receiver.receive(room, patience()).value().size, 4U);
}

TEST_F(cpp_socket, receiving_passes_over_the_congestion_monitors_notifications) {
  sender.set_option(SOL_RDS, RDS_CONG_MONITOR, 1);
  receiver.set_receive_buffer_bytes(4096);
  const auto provoke_notification = [&] {
    sender.send_to(std::string(5000, 'c'), to);
    wait_for("congestion", [&] { return sender.backlog(to).congested != 0; });
    ASSERT_EQ(sender.try_send_to("refused", to), rds::send_status::congested);
    receiver.receive();
    ASSERT_TRUE(polls(sender.fd(), POLLIN));
  };
  std::string room(8, '.');
  provoke_notification();
  EXPECT_FALSE(sender.try_receive(room));

  provoke_notification();
  receiver.send_to("one", sender.local_endpoint());
  EXPECT_EQ(sender.receive().payload, "one");

  provoke_notification();
  receiver.send_to("batch", sender.local_endpoint());
  const std::array rooms{rds::mutable_buffer{room}};
  std::array<rds::received, 1> results{};
  EXPECT_EQ(sender.receive_batch(rooms, results).front().size, 5U);
}

TEST_F(cpp_socket, events_tell_each_datagrams_fate) {
  const int events = sender.enable_events();
  EXPECT_FALSE(sender.try_next_event());
  EXPECT_FALSE(sender.next_event(1ms));
  sender.send_to(rds::gather("a", "b"), to, 7);
  ASSERT_TRUE(polls(events, POLLIN));
  EXPECT_THAT(next_outcome(),
              testing::FieldsAre(rds::event_type::acknowledged, rds::reason::none, 7, 1, to));
  sender.send_to("x", unbound, 8);
  EXPECT_THAT(next_outcome(),
              testing::FieldsAre(rds::event_type::refused, rds::reason::no_socket, 8, 1, unbound));
  sender.flush(to);
  EXPECT_THAT([&] { sender.flush(); }, fails_with(std::errc::connection_refused));
}

TEST_F(cpp_socket, events_tell_of_peers_destinations_and_the_daemon) {
  sender.enable_events();
  sender.send_to("unread", to);
  EXPECT_EQ(next(rds::event_type::peer_up).destination, to.with_port(0));
  ASSERT_TRUE(sender.flush(patience()));
  receiver.close();
  EXPECT_EQ(next(rds::event_type::destination_closed).count, 1U);
  a.restart();
  EXPECT_EQ(next(rds::event_type::daemon_away).destination, rds::endpoint{});
  EXPECT_EQ(next(rds::event_type::daemon_back).destination, rds::endpoint{});
}

TEST_F(cpp_socket, a_missed_deadline_can_stop_a_flow_until_it_is_resumed) {
  sender.enable_events();
  sender.stop_on_failure();
  b.stop();
  a.await_column("links", "id", {});
  sender.send_to("stale", to, {7, 10ms});
  EXPECT_THAT(next_outcome(),
              testing::FieldsAre(rds::event_type::refused, rds::reason::deadline, 7, 1, to));
  EXPECT_EQ(sender.backlog(to).stopped, 1U);
  EXPECT_THAT([&] { sender.send_to("x", to); }, fails_with(std::errc::broken_pipe));
  b.start();
  sender.resume(to);
  sender.send_to("fresh", to, {8, patience()});
  EXPECT_EQ(receiver.receive().payload, "fresh");
}

TEST_F(cpp_socket, a_dead_destination_fills_its_share_until_it_is_cancelled) {
  const auto dead = rds::endpoint::parse(to_string(endpoint{fresh_loopback_address(), 4000}));
  sender.set_send_buffer_bytes(8192);
  EXPECT_EQ(sender.send_buffer_bytes(), 8192U);
  const auto payload = noise(5000);
  EXPECT_EQ(sender.try_send_to(payload, dead), rds::send_status::sent);
  EXPECT_EQ(sender.try_send_to(payload, dead), rds::send_status::buffer_full);
  EXPECT_EQ(sender.backlog(dead).bytes, 5000U);
  EXPECT_FALSE(sender.flush(1ms));
  EXPECT_TRUE(sender.flush(to, 0s));
  sender.cancel(dead);
  EXPECT_THAT([&] { sender.flush(dead); }, fails_with(std::errc::operation_canceled));
  EXPECT_EQ(sender.backlog().refused, 1U);
}

TEST_F(cpp_socket, a_full_receiver_shows_as_congestion) {
  receiver.set_receive_buffer_bytes(4096);
  EXPECT_EQ(receiver.receive_buffer_bytes(), 4096U);
  sender.connect(to);
  sender.send(noise(8192));
  wait_for("congestion", [&] { return sender.backlog(to).congested != 0; });
  EXPECT_EQ(sender.try_send("x"), rds::send_status::congested);
}

TEST_F(cpp_socket, real_errors_throw_with_their_cause) {
  EXPECT_THAT([&] { open_on(b, 4000); },
              AllOf(fails_with(std::errc::address_in_use),
                    testing::ThrowsMessage<rds::error>(HasSubstr(target))));
  EXPECT_THAT([&] { static_cast<void>(sender.try_send_to(std::string(5 << 20, 'x'), to)); },
              fails_with(std::errc::message_size));
}

TEST_F(cpp_socket, batches_of_any_length_keep_their_order_and_cookies) {
  sender.enable_events();
  receiver.report_sender_ids();
  std::vector<std::string> payloads(150);
  std::vector<rds::outgoing> batch;
  batch.reserve(payloads.size());
  for (auto& each : payloads)
    batch.push_back({each = std::to_string(batch.size()), to, batch.size() + 1});
  EXPECT_EQ(sender.send_batch(batch), payloads.size());
  for (std::uint64_t told = 0; told < payloads.size();) {
    const auto event = next_outcome();
    ASSERT_EQ(event.cookie, told += event.count);
  }

  std::array<std::array<char, 8>, 100> storage{};
  const std::vector<rds::mutable_buffer> rooms(storage.begin(), storage.end());
  std::array<rds::received, 100> results;
  std::vector<std::string> seen;
  while (seen.size() < payloads.size())
    for (std::size_t i = 0; const auto& got : receiver.receive_batch(rooms, results))
      seen.emplace_back(storage.at(i++).data(), got.size);
  EXPECT_EQ(seen, payloads);
  EXPECT_EQ(std::tuple(results[1].from, results[1].sender_id),
            std::tuple(sender.local_endpoint(), sender.id()));
  EXPECT_TRUE(receiver.try_receive_batch(rooms, results).empty());
  batch[0].to = {};
  EXPECT_THAT([&] { static_cast<void>(sender.try_send_batch(batch)); },
              fails_with(std::errc::invalid_argument));
}

TEST_F(cpp_socket, claims_and_borrowed_datagrams_end_with_their_objects) {
  for (int i = 0; i < RDSD_MAX_HELD + 1; ++i) {
    const auto abandoned = sender.claim(10, to);
    auto room = sender.try_claim(10, to).value();
    std::memcpy(room.bytes().data(), "in place", 8);
    EXPECT_THAT([&] { room.commit(11); }, fails_with(std::errc::message_size));
    room.commit(8);
    EXPECT_TRUE(room.bytes().empty());
    const auto got = receiver.borrow();
    ASSERT_EQ(std::tuple(got.text(), got.from(), got.sender_id()),
              std::tuple("in place", sender.local_endpoint(), sender.id()));
  }
  EXPECT_FALSE(receiver.try_borrow());
}

TEST_F(cpp_socket, the_time_to_poll_can_be_chosen) {
  receiver.set_poll_time(2ms);
  EXPECT_EQ(receiver.option<int>(SOL_RDS, RDSD_POLL_US), 2000);
  receiver.set_poll_time(std::chrono::microseconds::max());
  EXPECT_EQ(receiver.option<int>(SOL_RDS, RDSD_POLL_US), RDSD_POLL_FOREVER);
  receiver.poll_adaptively();
  EXPECT_EQ(receiver.option<int>(SOL_RDS, RDSD_POLL_US), RDSD_POLL_ADAPTIVE);
}

TEST_F(cpp_socket, the_port_follows_the_owner_and_is_freed_with_it) {
  rds::socket owner = rds::socket::adopt(receiver.release());
  EXPECT_EQ(receiver.fd(), -1);
  EXPECT_EQ(owner.local_endpoint(), to);
  owner = open_on(b, 4001);
  EXPECT_EQ(open_on(b, 4000).local_endpoint(), to);
  EXPECT_EQ(open_on(b, 4000).local_endpoint(), to);
}

TEST_F(cpp_socket, the_source_and_the_linger_time_can_be_chosen) {
  const daemon_choice choice{a.socket_path()};
  EXPECT_EQ(rds::source_for(to), sender.local_endpoint().with_port(0));
  sender.set_linger(90s);
  EXPECT_EQ(sender.option<linger>(SOL_SOCKET, SO_LINGER).l_linger, 90);
}

} // namespace
} // namespace rdsd::harness
