// What a node makes of a kernel's messages over TCP.
#include "integration/dialect/scripted_kernel.hpp"

namespace rdsd::harness {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

struct from_kernel : lower_kernel {
  static kernel_message numbered(std::uint64_t number, std::string payload,
                                 std::uint8_t flags = 0) {
    return {number, its_port, our_port, std::move(payload), flags};
  }
  static kernel_message again(std::uint64_t number, std::string payload) {
    return numbered(number, std::move(payload), retransmitted_flag);
  }
  void say(const std::vector<kernel_message>& messages) const {
    for (const auto& each : messages)
      wire.write(each.bytes());
  }

  kernel_wire wire = link_up();
};

TEST_F(from_kernel, gaps_are_normal_and_flagged_repeats_are_dropped) {
  say({numbered(5, "a"), numbered(9, "b"), again(5, "a"), again(9, "b"), again(12, "c"),
       numbered(13, "end")});
  EXPECT_THAT(receive_until(socket, "end"), ElementsAre("a", "b", "c"));
  EXPECT_EQ(home.counter("duplicates_dropped"), 2U);
}

TEST_F(from_kernel, an_old_number_without_the_flag_shows_a_restart) {
  socket.enable_events();
  socket.send(kernel.at(its_port), "makes it watch the peer");
  kernel.read_until(wire, &kernel_message::is_data);
  say({numbered(500, "before"), numbered(1, "after"), again(1, "after"), again(2, "end")});
  EXPECT_THAT(receive_until(socket, "end"), ElementsAre("before", "after"));
  EXPECT_EQ(destination_of(take_event(socket, RDSD_EVENT_PEER_RESTARTED)).address, ends.first);
}

TEST_F(from_kernel, a_new_generation_shows_a_restart_although_its_probe_is_flagged) {
  say({{1, 1, 0, "", 0, "\x05\x00\x08\x06____"s},
       numbered(500, "before"),
       {1, 1, 0, "", retransmitted_flag, "\x05\x00\x08\x06next"s},
       again(2, "end")});
  EXPECT_THAT(receive_until(socket, "end"), ElementsAre("before"));
  EXPECT_EQ(home.counter("peer_restarts"), 1U);
}

TEST_F(from_kernel, a_daemon_that_was_killed_still_knows_what_it_has_delivered) {
  say({numbered(1, "a"), numbered(2, "b")});
  EXPECT_THAT(receive_until(socket, "b"), ElementsAre("a"));
  home.restart();
  wire = link_up();
  say({again(1, "a"), again(2, "b"), again(3, "c"), numbered(4, "end")});
  EXPECT_THAT(receive_until(socket, "end"), ElementsAre("c"));
}

TEST_F(from_kernel, half_a_message_is_forgotten_with_its_link) {
  wire.write(numbered(1, "whole").bytes().substr(0, 50));
  wire.close();
  wire = link_up();
  say({again(1, "whole")});
  EXPECT_EQ(socket.receive().payload, "whole");
}

TEST_F(from_kernel, what_newer_kernels_add_does_no_harm) {
  constexpr std::uint8_t heartbeat = 0x08;
  constexpr std::uint8_t has_statistics = 0x20;
  say({{1, 0, 0, "", heartbeat},
       {2, its_port, our_port, "a", has_statistics, "\x02____\x04________"s},
       {3, its_port, our_port, "b", 0, "\x09________"s},
       {0, 0, 0, "a map of another length", map_flag},
       numbered(4, "end", 0xc2)});
  EXPECT_THAT(receive_until(socket, "end"), ElementsAre("a", "b"));
  EXPECT_EQ(home.counter("links_lost"), 0U);
}

TEST_F(from_kernel, a_ping_is_answered_and_a_datagram_for_nobody_is_counted) {
  say({{1, its_port, our_port + 1, "for nobody"}, {2, its_port, 0, "is not echoed"}});
  const auto pong = kernel.read_until(wire, [](const auto& each) { return each.to == its_port; });
  EXPECT_EQ(pong.from, 0);
  EXPECT_EQ(pong.payload, "");
  home.await_counter("refusals_no_socket", 1);
}

TEST_F(from_kernel, a_length_above_the_limit_costs_only_that_link) {
  auto header = numbered(2, "").bytes();
  header.replace(16, 4, "\x7f\xff\xff\xff");
  wire.write(numbered(1, "ahead of it").bytes() + header);
  kernel.serve_to_the_end(wire);
  EXPECT_EQ(socket.receive().payload, "ahead of it");
  home.await_counter("malformed_frames", 1);
  EXPECT_THAT(home.log(), testing::HasSubstr("2147483647 bytes, which is above the limit"));
  wire = link_up();
  say({numbered(2, "on the next link")});
  EXPECT_EQ(socket.receive().payload, "on the next link");
}

TEST_F(from_kernel, a_congested_port_is_shown_in_the_map_and_holds_up_no_other) {
  const client other{home, our_port + 1};
  socket.set_option(SOL_SOCKET, SO_RCVBUF, 64 << 10);
  constexpr std::uint64_t count = 128; // As if the kernel had queued all that before the map came.
  for (std::uint64_t i = 0; i < count; ++i)
    kernel.send(wire, its_port, our_port, random_bytes(i, 64 << 10));
  kernel.send(wire, its_port, our_port + 1, "overtakes");
  EXPECT_EQ(other.receive().payload, "overtakes");
  kernel.read_until(wire, [](const auto& each) { return each.shows_congested(our_port); });
  for (std::uint64_t i = 0; i < count; ++i)
    ASSERT_TRUE(socket.receive().payload == random_bytes(i, 64 << 10)) << i;
  kernel.read_until(
      wire, [](const auto& each) { return each.is_map() && !each.shows_congested(our_port); });
  EXPECT_EQ(home.counter("kernel_links_paused"), 0U);
}

TEST_F(from_kernel, a_user_at_its_limit_of_memory_is_congested_and_holds_up_no_other_port) {
  home.options().flags = {"--user-memory", "1"};
  const client other{home, our_port + 1};
  socket.set_option(SOL_SOCKET, SO_RCVBUF, RDSD_MAX_BUFFER);
  home.restart();
  wire = link_up();
  constexpr std::uint64_t count = 32;
  for (std::uint64_t i = 0; i < count; ++i)
    kernel.send(wire, its_port, our_port, random_bytes(i, 1 << 20));
  kernel.send(wire, its_port, our_port + 1, "overtakes");
  EXPECT_EQ(other.receive().payload, "overtakes");
  kernel.read_until(wire, [](const auto& each) { return each.shows_congested(our_port); });
  home.await_counter("datagrams_delivered", count + 1);
  for (std::uint64_t i = 0; i < count; ++i)
    ASSERT_TRUE(socket.receive().payload == random_bytes(i, 1 << 20)) << i;
  kernel.read_until(
      wire, [](const auto& each) { return each.is_map() && !each.shows_congested(our_port); });
}

TEST_F(from_kernel, a_flood_that_ignores_the_map_pauses_the_link_and_loses_nothing) {
  constexpr std::uint64_t count = 150;
  background flood{[this] {
    for (std::uint64_t i = 0; i < count; ++i)
      kernel.send(wire, its_port, our_port, random_bytes(i, 1 << 20));
  }};
  home.await_counter("kernel_links_paused", 1);
  EXPECT_FALSE(flood.has_ended());
  for (std::uint64_t i = 0; i < count; ++i)
    ASSERT_TRUE(socket.receive().payload == random_bytes(i, 1 << 20)) << i;
  flood.finish();
}

} // namespace
} // namespace rdsd::harness
