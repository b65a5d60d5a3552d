// TCP links that break at a chosen moment.
#include "integration/harness/tcp_proxy.hpp"
#include "integration/harness/traffic.hpp"
#include "transport/protocol/wire/hello.hpp"

#include <gtest/gtest.h>

namespace rdsd::harness {
namespace {

/// Every link between the two nodes is dialed by the sender's, and runs through the proxy.
class cut_link : public testing::Test {
protected:
  void exchange(std::size_t count) {
    sender.send_next(port, count);
    receiver.receive_next(count);
    ASSERT_EQ(sender.flush(), 0);
    ASSERT_FALSE(receiver.try_receive());
  }

  node far{{.flags = {"--listen-port", "26385"}}};
  tcp_proxy proxy{far.at(26385)};
  /// A link that is cut before its first byte looks like a kernel's knock, and is called back.
  node near{{.flags = {"--peer", proxy.peer_flag(), "--listen-port", "26385"}}};
  numbered_client sender{near, {0, 20}};
  numbered_client receiver{far, {0, 20}};
  endpoint port = receiver.name();
};

TEST_F(cut_link, at_any_byte_of_the_handshake_or_the_first_frames_loses_nothing) {
  exchange(1);
  for (const auto way : {tcp_proxy::to_target, tcp_proxy::from_target}) {
    const auto opening_bytes = proxy.bytes_passed(tcp_proxy::to_target);
    for (std::uint64_t byte = 0; byte < std::min<std::uint64_t>(opening_bytes, 300); ++byte) {
      SCOPED_TRACE("direction " + std::to_string(way) + ", byte " + std::to_string(byte));
      const auto cuts = proxy.cuts();
      proxy.hold(way);
      proxy.cut();
      proxy.cut_after(way, byte);
      proxy.release(way);
      for (std::uint64_t round = 0; proxy.cuts() == cuts; ++round) {
        ASSERT_LE(round, byte) << "the link does not run through the proxy";
        ASSERT_NO_FATAL_FAILURE(exchange(3));
      }
      ASSERT_NO_FATAL_FAILURE(exchange(1));
    }
  }
  EXPECT_EQ(near.counter("malformed_frames") + far.counter("malformed_frames"), 0U);
}

TEST_F(cut_link, inside_a_large_datagram_delivers_it_whole_and_once) {
  for (const std::uint64_t byte : {100, 131'072, 131'200, 500'000, 999'999}) {
    const auto payload = random_bytes(byte, 1'000'000);
    const auto cuts = proxy.cuts();
    proxy.cut_after(tcp_proxy::to_target, byte);
    sender.send(port, payload);
    sender.send(port, "end");
    EXPECT_TRUE(receive_until(receiver, "end") == std::vector{payload}) << "byte " << byte;
    EXPECT_EQ(sender.flush(), 0);
    EXPECT_EQ(proxy.cuts(), cuts + 1);
  }
}

TEST_F(cut_link, that_swallows_the_ack_does_not_repeat_the_datagram) {
  exchange(1);
  proxy.hold(tcp_proxy::from_target);
  sender.send_next(port);
  receiver.receive_next();
  wait_for("the ack", [&] { return proxy.bytes_held(tcp_proxy::from_target) > 0; });
  EXPECT_EQ(sender.backlog().datagrams, 1U);
  proxy.cut();
  proxy.release(tcp_proxy::from_target);
  EXPECT_EQ(sender.flush(), 0);
  exchange(1);
}

TEST_F(cut_link, that_swallows_a_refusal_does_not_turn_it_into_an_ack) {
  exchange(1);
  receiver.close();
  proxy.hold(tcp_proxy::from_target);
  sender.send(port, "refused");
  far.await_counter("refusals_no_socket", 1);
  const client heir{far, port};
  proxy.cut();
  proxy.release(tcp_proxy::from_target);
  EXPECT_EQ(sender.flush(), ECONNREFUSED);
  sender.send(port, "end");
  EXPECT_EQ(receive_until(heir, "end"), transcript{});
}

TEST(crossing_dials, end_with_one_link_whichever_hello_arrives_first) {
  for (std::size_t round = 0; round < 12; ++round) {
    const std::array addresses{fresh_loopback_address(), fresh_loopback_address()};
    std::array<tcp_proxy, 2> to{tcp_proxy{{addresses[0], tcp_port}},
                                tcp_proxy{{addresses[1], tcp_port}}};
    const node left{{.addresses = {addresses[0]}, .flags = {"--peer", to[1].peer_flag()}}};
    const node right{{.addresses = {addresses[1]}, .flags = {"--peer", to[0].peer_flag()}}};
    numbered_client here{left};
    numbered_client there{right};
    for (auto& each : to)
      each.hold(tcp_proxy::to_target);
    here.send_next(there.name(), 100);
    there.send_next(here.name(), 100);
    for (auto& each : to)
      wait_for("a hello", [&] { return each.bytes_held(tcp_proxy::to_target) > 0; });

    auto& first = to[round % 2];
    first.release(tcp_proxy::to_target);
    if (round % 4 < 2)
      wait_for("the hello to pass", [&] { return first.bytes_passed(tcp_proxy::to_target) > 0; });
    to[1 - (round % 2)].release(tcp_proxy::to_target);
    here.receive_next(100);
    there.receive_next(100);
    EXPECT_EQ(here.flush() + there.flush(), 0);
    wait_for("one link", [&] {
      const auto dialed = left.column("links", "dialed");
      return dialed.size() == 1 && right.link_transports().size() == 1 &&
             right.column("links", "dialed") != dialed;
    });
  }
}

} // namespace
} // namespace rdsd::harness
