#include "api/base/event_feed.hpp"
#include "tests/events/support.hpp"

namespace rdsd::test {
namespace {

event_batch full_batch() {
  const node_event all{partition_violation,
                       host(1, 2),
                       host(3, 4),
                       0,
                       0x7fff,
                       6,
                       "why",
                       event_transport::rdma,
                       7,
                       8us,
                       9us,
                       10,
                       event_priority::security,
                       11us,
                       12us};
  return {{1, 2, 3, {4, 5, 6, 7, 8}}, 9, true, false, {all, {.kind = link_up, .id = 11}}};
}

TEST(feed, carries_every_field) {
  const event_poll poll{{1, 2, 3, {4, 5, 6, 7, 8}}, event_priority::change, false, true, 2000};
  EXPECT_EQ(*parse_poll(encode_poll(poll)), poll);
  EXPECT_EQ(*parse_batch(encode_batch(full_batch())), full_batch());
}

TEST(feed, refuses_whatever_is_cut_short) {
  const auto batch = encode_batch(full_batch());
  for (std::size_t size = 0; size < batch.size(); ++size)
    EXPECT_FALSE(parse_batch(batch.substr(0, size))) << size;
  const auto poll = encode_poll({});
  for (std::size_t size = 0; size < poll.size(); ++size)
    EXPECT_FALSE(parse_poll(poll.substr(0, size))) << size;
  EXPECT_FALSE(parse_poll(poll + std::string(max_poll_bytes, '\0')));
  EXPECT_FALSE(parse_poll("\5" + poll.substr(1)));
}

TEST(feed, takes_kinds_and_fields_of_a_later_release) {
  auto bytes = encode_batch({.position = {1}, .events = {{.kind = node_event_kind{999}, .id = 2}}});
  bytes.at(76) += 3;
  const auto batch = parse_batch(bytes + "new");
  ASSERT_TRUE(batch);
  EXPECT_THAT(story_of(batch->events), ElementsAre("unknown"));
  EXPECT_TRUE(parse_poll(encode_poll({}) + "new"));
}

TEST(feed, lets_no_text_command_a_terminal) {
  const auto batch = parse_batch(
      encode_batch({.position = {1}, .events = {{.text = "a\x1b[2J\n\xc2\x9b", .id = 2}}}));
  EXPECT_EQ(batch->events.at(0).text, "a?[2J???");
  const auto refusal = parse_batch(encode_feed_refusal({EDQUOT, "full\r"}));
  EXPECT_EQ(refusal.error().code, EDQUOT);
  EXPECT_EQ(refusal.error().text, "full?");
  EXPECT_EQ(as_event_text(std::string(999, 'x')), std::string(237, 'x') + "...");
}

TEST(follower, tells_once_of_lost_contact_and_of_what_a_restart_may_have_cost) {
  event_follower follower{event_priority::info, false};
  EXPECT_THAT(follower.take({.position = {100, 1}}), IsEmpty());
  EXPECT_THAT(story_of(follower.lose_contact("gone")), ElementsAre("contact_lost"));
  EXPECT_THAT(follower.lose_contact("still gone"), IsEmpty());
  const event_batch next{.position = {50, 1}, .events = {{.kind = node_started, .id = 51}}};
  EXPECT_THAT(story_of(follower.take(next)),
              ElementsAre("contact_restored", "missed x0", "node_started"));
}

TEST(times, are_written_in_utc) {
  EXPECT_EQ(utc_text(1'000'000'000s + 42us), "2001-09-09T01:46:40.000042Z");
}

} // namespace
} // namespace rdsd::test
