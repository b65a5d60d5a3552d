#include "actors/events/funnel.hpp"

#include "tests/events/support.hpp"
#include "tests/seed.hpp"

namespace rdsd::test {
namespace {

struct funnel : testing::Test {
  std::vector<node_event> drain() {
    now += event_funnel::window;
    events.advance(now);
    return events.take_ready();
  }

  event_funnel events;
  event_funnel::moment now = 100s;
};

TEST_F(funnel, passes_a_lone_event_at_once_and_needs_no_timer_for_it) {
  events.add({.kind = key_violation, .remote = host(1)}, now);
  EXPECT_THAT(story_of(events.take_ready()), ElementsAre("key_violation"));
  EXPECT_FALSE(events.deadline());
}

TEST_F(funnel, merges_a_flood_into_one_event_a_window_with_its_first_cause) {
  for (int i = 0; i < 1000; ++i)
    events.add({.kind = key_violation, .remote = host(1), .text = std::to_string(i)},
               now + i * 1us);
  EXPECT_THAT(story_of(events.take_ready()), ElementsAre("key_violation"));
  EXPECT_EQ(events.deadline(), now + event_funnel::window);
  const auto merged = drain();
  ASSERT_THAT(story_of(merged), ElementsAre("key_violation x999"));
  EXPECT_EQ(merged[0].text, "1");
  EXPECT_EQ(merged[0].time - merged[0].first_time, 998us);
  EXPECT_FALSE(events.deadline());

  events.add({.kind = key_violation, .remote = host(1)}, now);
  EXPECT_FALSE(events.has_ready()) << "the flood goes on";
  EXPECT_THAT(story_of(drain()), ElementsAre("key_violation"));
  EXPECT_THAT(drain(), IsEmpty());
  events.add({.kind = key_violation, .remote = host(1)}, now);
  EXPECT_TRUE(events.has_ready()) << "it is over";
}

TEST_F(funnel, counts_a_flood_from_many_places_without_naming_each) {
  for (std::uint32_t i = 0; i < 10'000; ++i)
    events.add({.kind = address_violation, .remote = host(i)}, now);
  events.add({.kind = key_violation, .remote = host(1)}, now);
  const auto named = events.take_ready();
  ASSERT_EQ(named.size(), 33U);
  EXPECT_EQ(named.back().remote, host(1)) << "another kind keeps its own room";
  const auto rest = drain();
  ASSERT_THAT(story_of(rest), ElementsAre("address_violation x9968"));
  EXPECT_EQ(rest[0].remote, endpoint{});
}

TEST_F(funnel, lets_no_user_take_the_names_of_another) {
  for (std::uint16_t port = 2; port < 1000; ++port)
    events.add({.kind = port_congested, .local = host(1, port), .user = 1}, now);
  EXPECT_FALSE(events.add({.kind = port_congested, .local = host(1, 1000), .user = 1}, now));
  EXPECT_TRUE(events.add({.kind = port_congested, .local = host(1, 1001), .user = 2}, now));
  EXPECT_TRUE(events.add({.kind = port_cleared, .local = host(1, 1002), .user = 1}, now, true));
  EXPECT_EQ(drain().back().user, 1U) << "what has no name is still private";
}

TEST_F(funnel, is_bounded_however_many_users_there_are) {
  for (std::uint32_t user = 0; user < 3 * event_funnel::max_subjects; ++user)
    events.add({.kind = port_congested, .local = host(1, 2), .user = user}, now);
  EXPECT_EQ(drain().size(), event_funnel::max_subjects + 1);
}

TEST_F(funnel, adds_up_spells_of_congestion) {
  for (const auto length : {5ms, 7ms, 30ms, 3ms}) {
    events.add({.kind = port_congested, .local = host(1, 2)}, now);
    now += length;
    events.add({.kind = port_cleared, .local = host(1, 2), .duration = length}, now);
  }
  const auto all = drain();
  ASSERT_THAT(story_of(all), ElementsAre("port_congested", "port_cleared", "port_congested x3",
                                         "port_cleared x3"));
  EXPECT_EQ(all[3].duration, 40ms);
  EXPECT_EQ(all[3].longest, 30ms);
  EXPECT_EQ(all[3].first_time, all[2].first_time);
}

TEST(funnels, lose_no_count_and_end_on_each_links_true_state) {
  for_each_seed(50, [](std::uint64_t seed) {
    dice dice{seed};
    event_funnel events;
    event_funnel::moment now = 1s;
    std::map<endpoint, node_event_kind> truth;
    constexpr std::uint64_t raised = 500;
    for (std::uint64_t i = 0; i < raised; ++i) {
      const auto peer = host(dice.below(3U));
      auto& state = truth[peer];
      state = state != link_up ? link_up : dice.one_in(2) ? link_lost : link_closed;
      now += event_funnel::moment{dice.magnitude(20) - 1};
      events.add({.kind = state, .remote = peer}, now);
    }
    events.advance(now + event_funnel::window);
    std::map<endpoint, node_event_kind> told;
    std::uint64_t counted = 0;
    for (const auto& each : events.take_ready()) {
      told[each.remote] = each.kind;
      counted += each.count;
    }
    EXPECT_EQ(told, truth);
    EXPECT_EQ(counted, raised);
  });
}

} // namespace
} // namespace rdsd::test
