// What `rdsctl top` makes of two samples, and how that is fitted into a window.
#include "cli/common/terminal.hpp"
#include "cli/rdsctl/top/frame.hpp"

#include <gmock/gmock.h>

namespace rdsd::cli::top {
namespace {

using namespace std::chrono_literals;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

struct top_frame : testing::Test {
  top_frame() { now.taken += 2s; }

  std::string shown(window room = {}) const {
    std::string text;
    for (const auto& each : fit(compose(&before, now), room))
      text.append(each.text).append("\n");
    return text;
  }

  sample before;
  sample now;
};

TEST_F(top_frame, has_rates_and_the_mean_round_trip_of_the_interval) {
  before.node.peers = {{.addresses = {"10.0.0.2"},
                        .traffic = {1000, 5000},
                        .round_trips = 10,
                        .round_trips_us = 9000}};
  now.node.peers = {{.addresses = {"10.0.0.2"},
                     .state = "up",
                     .traffic = {5000, 3'005'000},
                     .round_trips = 20,
                     .round_trips_us = 9800}};
  EXPECT_THAT(shown(), ContainsRegex("10.0.0.2 +up +2.00k +1.50M +0 +0 +0 +- +80us "));
}

TEST_F(top_frame, has_no_rates_across_a_restart) {
  before.node.counters["datagrams_sent"] = 1000;
  now.node.counters["datagrams_sent"] = 1010;
  EXPECT_THAT(shown(), HasSubstr("sent 5/s"));
  now.node.life = "the next";
  EXPECT_THAT(shown(), HasSubstr("sent -/s"));
}

TEST_F(top_frame, puts_the_worst_first) {
  now.node.peers = {{.addresses = {"calm"}, .state = "up"},
                    {.addresses = {"busy"}, .state = "up", .traffic = {1'000'000}},
                    {.addresses = {"shaky"}, .state = "up", .traffic = {.resets = 1}},
                    {.addresses = {"held"}, .state = "up", .backlog = {1, 3s}},
                    {.addresses = {"dead"}, .state = "dialing", .backlog = {1, 1ms}}};
  EXPECT_THAT(shown(), ContainsRegex("\ndead .*\nheld .*\nshaky .*\nbusy .*\ncalm "));
}

TEST_F(top_frame, fits_any_window_and_says_how_much_is_left_out) {
  for (std::uint64_t i = 0; i < 30; ++i) {
    now.node.peers.push_back({.addresses = {"2001:db8:aaaa:bbbb::" + std::to_string(i)},
                              .state = "dialing",
                              .last_error = std::string(200, 'e')});
    now.node.links.push_back({.id = i, .state = "active"});
  }
  now.node.sockets.push_back({.name = "10.0.0.1:4000", .congested = true});
  const auto content = compose(&before, now);
  for (std::size_t size = 1; size < 150; size += 1 + (size / 8)) {
    const auto lines = fit(content, {size, size / 2});
    EXPECT_LE(lines.size(), size / 2);
    for (const auto& each : lines)
      EXPECT_LE(each.text.size(), size);
  }
  EXPECT_THAT(shown({80, 24}),
              testing::AllOf(HasSubstr("PEER (7 of 30)"), HasSubstr("LINK (6 of 30)"),
                             ContainsRegex("10.0.0.1:4000 .* congested"), HasSubstr("UNACKED"),
                             Not(HasSubstr("REDUNDANCY"))));
}

TEST_F(top_frame, lets_no_text_of_a_peer_command_the_terminal) {
  now.node.peers = {{.addresses = {"10.0.0.2"}, .last_error = "a\033[2J\nb"}};
  EXPECT_THAT(shown(), HasSubstr("a\\x1b[2J\\nb\n"));
}

TEST(top_numbers, are_short_at_every_size) {
  for (const auto& [value, text] : {std::pair{0.0, "0"},
                                    {0.01, "0.1"},
                                    {999.4, "999"},
                                    {999.6, "1.00k"},
                                    {99'960.0, "100k"},
                                    {999'600.0, "1.00M"},
                                    {1.8e19, "18.0E"}})
    EXPECT_EQ(short_number(value), text);
  EXPECT_EQ(span_text(7us), "7us");
  EXPECT_EQ(span_text(1250us), "1.2ms");
  EXPECT_EQ(span_text(90s), "90s");
  EXPECT_EQ(span_text(200h), "200h");
}

TEST(node_view, takes_a_status_that_lacks_fields_or_has_others) {
  const auto node = read_node_view(R"({"version": "9.0.0", "node": {"pid": "soon"}, "new": 1,
      "sockets": [{"address": "::1", "port": 7}, {"address": null}], "peers": [{}]})");
  EXPECT_EQ(node.version, "9.0.0");
  EXPECT_EQ(node.sockets.at(0).name, "[::1]:7");
  EXPECT_EQ(node.sockets.at(1).name, "");
  EXPECT_EQ(node.peers.at(0).name(), "");
}

} // namespace
} // namespace rdsd::cli::top
