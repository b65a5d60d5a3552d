#include "actors/events/board.hpp"

#include "tests/events/support.hpp"
#include "tests/seed.hpp"

#include <set>

namespace rdsd::test {
namespace {

using origin = subscriber::origin;
constexpr auto capacity = event_queues::capacity;

/// A subscriber's end, on a line that can lose batches.
struct reader {
  /// Empty if the node has nothing to say yet.
  std::optional<event_batch> ask(event_board& board, event_board::time_point now = {}) const {
    return *board.poll(who, follower.next_poll(), now);
  }

  std::vector<node_event> read_all(event_board& board, event_board::time_point now = {}) {
    std::vector<node_event> all;
    while (auto batch = ask(board, now))
      std::ranges::move(follower.take(std::move(*batch)), std::back_inserter(all));
    return all;
  }

  subscriber who{origin::local_operator};
  event_follower follower{event_priority::info, true};
};

struct boards : testing::Test {
  void post(node_event_kind kind, std::size_t times = 1, std::optional<std::uint32_t> user = {}) {
    for (; times > 0; --times)
      losses += board.post({.kind = kind, .user = user});
  }

  event_board board{1000};
  reader one;
  std::size_t losses = 0;
};

TEST_F(boards, repeat_an_unacknowledged_event_with_the_same_id) {
  one.read_all(board);
  post(link_lost);
  const auto first = one.ask(board);
  post(link_up);
  const auto again = one.ask(board);
  ASSERT_THAT(story_of(first->events), ElementsAre("link_lost"));
  EXPECT_EQ(again->events, first->events);
  one.follower.take(*again);
  EXPECT_THAT(story_of(one.read_all(board)), ElementsAre("link_up"));
}

TEST_F(boards, remove_nothing_for_a_wrong_id) {
  post(link_lost);
  const auto sent = *one.ask(board);
  for (std::size_t i = 0; i < priority_count; ++i) {
    for (const std::uint64_t wrong : {0UL, sent.events[0].id - 1, sent.events[0].id + 1, ~0UL}) {
      event_poll poll{sent.position};
      poll.position.after.at(i) = wrong;
      EXPECT_EQ((*board.poll(one.who, poll, {}))->events, sent.events);
    }
  }
  event_poll of_another_daemon{sent.position};
  ++of_another_daemon.position.stream;
  EXPECT_EQ((*board.poll(one.who, of_another_daemon, {}))->events, sent.events);
  EXPECT_FALSE(*board.poll(one.who, {sent.position}, {}));
}

TEST_F(boards, free_an_event_once_when_its_acknowledgement_races_a_resend) {
  for (std::size_t round = 0; round < 3; ++round) {
    post(link_lost);
    const auto sent = *one.ask(board);
    const auto resent = *one.ask(board);
    EXPECT_THAT(story_of(one.follower.take(sent)), ElementsAre("link_lost"));
    EXPECT_THAT(one.follower.take(resent), IsEmpty());
    post(link_up);
    EXPECT_THAT(story_of(one.ask(board)->events), ElementsAre("link_up"));
    EXPECT_THAT(story_of(one.read_all(board)), ElementsAre("link_up")) << "acknowledged twice";
  }
  post(link_up, capacity);
  EXPECT_EQ(one.read_all(board).size(), capacity) << "no place is lost";
  EXPECT_EQ(losses, 0U);
}

TEST_F(boards, keep_a_fatal_event_through_a_flood_and_send_it_first) {
  one.read_all(board);
  post(port_congested, capacity);
  post(node_fault);
  post(port_congested, 5 * capacity);
  const auto first = one.follower.take(*one.ask(board));
  ASSERT_EQ(first.size(), 1 + max_batch_events);
  EXPECT_EQ(first[0].kind, missed);
  EXPECT_EQ(first[0].count, 5 * capacity);
  EXPECT_EQ(losses, 5 * capacity);
  EXPECT_EQ(first[1].kind, node_fault);
  EXPECT_EQ(one.read_all(board).size(), capacity + 1 - max_batch_events);
  EXPECT_THAT(board.describe({}, {}).queued, ElementsAre(1, 0, 0, 0, capacity));
}

TEST_F(boards, let_a_flood_displace_only_its_own_kind_and_user) {
  reader victim{{.from = origin::local_user, .user = 2}};
  victim.read_all(board);
  post(port_congested, 1, 2);
  post(key_violation);
  post(port_congested, 3 * capacity, 1);
  post(address_violation, 3 * capacity);
  EXPECT_THAT(story_of(victim.read_all(board)), ElementsAre("port_congested"));
  EXPECT_THAT(story_of(one.read_all(board)), testing::Contains("key_violation"));
}

TEST_F(boards, show_each_subscriber_only_what_it_may_read_and_has_asked_for) {
  post(peer_down);
  post(key_violation);
  post(partition_violation, 1, 1);
  post(port_congested, 1, 2);
  const auto story_for = [&](subscriber who, event_priority least = event_priority::info) {
    return story_of(reader{who, {least, true}}.read_all(board));
  };
  EXPECT_EQ(story_for({origin::local_operator}).size(), 4U);
  EXPECT_EQ(story_for({origin::with_key}).size(), 4U);
  EXPECT_THAT(story_for({origin::without_key}), ElementsAre("peer_down"));
  EXPECT_THAT(story_for({.from = origin::local_user, .user = 1}),
              ElementsAre("peer_down", "partition_violation"));
  EXPECT_THAT(story_for({.from = origin::with_key, .number = 1}, event_priority::urgent),
              ElementsAre("peer_down"));
}

TEST_F(boards, wake_only_those_who_wait_for_that_event) {
  reader user{{.from = origin::local_user, .user = 1}, {event_priority::info, false}};
  post(link_up);
  EXPECT_THAT(user.read_all(board), IsEmpty()) << "it wants no history";
  one.read_all(board);
  EXPECT_THAT(board.due(), IsEmpty());
  post(key_violation);
  ASSERT_THAT(board.due(), ElementsAre(one.who));
  EXPECT_THAT(story_of(board.answer(one.who).events), ElementsAre("key_violation"));
  post(key_violation);
  EXPECT_THAT(board.due(), IsEmpty()) << "its batch is still under way";
}

TEST_F(boards, forget_a_silent_remote_subscriber_which_can_still_carry_on) {
  const event_board::time_point start{1h};
  reader far{{origin::with_key}};
  post(link_up);
  far.read_all(board, start);
  one.read_all(board, start);
  EXPECT_EQ(board.expire(start + 1s), start + event_board::lease);
  EXPECT_FALSE(board.expire(start + event_board::lease));
  EXPECT_EQ(board.describe({}, {}).remote_subscribers, 0U);
  EXPECT_EQ(board.describe({}, {}).local_subscribers, 1U);
  post(link_lost);
  EXPECT_THAT(story_of(far.read_all(board)), ElementsAre("link_lost"));

  board.forget(far.who);
  post(link_up, capacity + 1);
  const auto after_overflow = far.read_all(board);
  EXPECT_EQ(story_of(after_overflow).at(0), "missed x0");
  EXPECT_EQ(after_overflow.size(), capacity + 1);
}

TEST_F(boards, list_a_full_history_without_a_subscription_or_a_false_gap) {
  post(peer_down, 2 * capacity);
  post(link_up, 2 * capacity);
  std::size_t listed = 0;
  for (bool has_more = true; has_more;) {
    auto poll = one.follower.next_poll();
    poll.is_last = true;
    const auto batch = **board.poll(one.who, poll, {});
    has_more = batch.has_more;
    listed += one.follower.take(batch).size();
    EXPECT_EQ(board.describe({}, {}).local_subscribers, 0U);
  }
  EXPECT_EQ(listed, 2 * capacity);
}

TEST_F(boards, give_each_host_a_share_of_subscriptions_and_keep_some_for_the_key) {
  const auto subscribe = [&](origin from, std::uint32_t at, std::uint64_t number) {
    const auto got = board.poll({from, host(at).address, {}, number}, {}, {});
    return got ? "" : got.error().text;
  };
  for (std::uint32_t at = 1; at <= 4; ++at) {
    for (std::uint64_t number = 0; number < 4; ++number)
      EXPECT_EQ(subscribe(origin::without_key, at, number), "");
    EXPECT_THAT(subscribe(origin::without_key, at, 4), HasSubstr("its limit of 4 subscriptions"));
  }
  EXPECT_THAT(subscribe(origin::without_key, 5, 0), HasSubstr("the node is at its limit of 16"));
  EXPECT_EQ(subscribe(origin::with_key, 1, 0), "");
}

TEST(a_lossy_line, brings_each_event_once_or_counts_it_as_missed) {
  for_each_seed(10, [](std::uint64_t seed) {
    dice dice{seed};
    event_board board{1};
    reader far;
    far.read_all(board);
    constexpr std::array kinds{node_fault, peer_down, key_violation, link_up, port_congested};
    std::uint64_t posted = 0;
    std::uint64_t accounted = 0;
    std::set<std::uint64_t> ids;
    const auto note = [&](const std::vector<node_event>& news) {
      for (const auto& each : news) {
        accounted += each.count;
        EXPECT_TRUE(each.kind == missed || ids.insert(each.id).second);
      }
    };
    for (int step = 0; step < 60; ++step) {
      const auto kind = dice.pick(kinds);
      for (auto count = dice.magnitude(11); count > 0; --count, ++posted)
        board.post({kind});
      if (const auto batch = far.ask(board); batch && !dice.one_in(3))
        note(far.follower.take(*batch));
    }
    note(far.read_all(board));
    EXPECT_EQ(accounted, posted);
  });
}

} // namespace
} // namespace rdsd::test
