// The rules of a link group, each on its own.
#include "tests/support.hpp"
#include "transport/protocol/links/address_claims.hpp"
#include "transport/protocol/links/dial_schedule.hpp"
#include "transport/protocol/links/lane_agreement.hpp"
#include "transport/protocol/links/link_health.hpp"
#include "transport/protocol/links/link_pulse.hpp"
#include "transport/protocol/links/link_set.hpp"

namespace rdsd::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using verdict = lane_agreement::verdict;

constexpr link_id one{1};
constexpr link_id two{2};
constexpr link_time start{1h};

link_path path(std::uint8_t network, transport_kind kind = transport_kind::tcp) {
  link_path made{{ip("10.0.0.1"), ip("10.0.0.2")}, kind};
  made.ends.local.bytes[14] = made.ends.remote.bytes[14] = network;
  return made;
}

TEST(link_pulse, a_stale_echo_does_not_satisfy_a_new_probe) {
  link_pulse pulse;
  const auto earlier = pulse.probe(start);
  const auto later = pulse.probe(start + 1s);
  EXPECT_FALSE(pulse.on_echo({earlier.serial}, start + 2s));
  EXPECT_FALSE(pulse.was_heard_within(1s, start + 2s));
  EXPECT_EQ(pulse.on_echo({later.serial}, start + 3s), 2s);
  EXPECT_FALSE(pulse.on_echo({later.serial}, start + 4s));
}

struct health : testing::Test {
  health() {
    links.add(one);
    links.add(two);
  }

  /// How many ticks it takes to find the first link silent while the second answers.
  int ticks_to_blame() {
    links.ask(one);
    int ticks = 1;
    for (; links.tick().silent.empty(); ++ticks)
      links.heard(two, std::nullopt);
    return ticks;
  }

  link_health links{50ms, 5s};
};

TEST_F(health, a_link_is_blamed_for_the_ticks_in_which_another_answered) {
  links.heard(one, 1ms);
  EXPECT_EQ(ticks_to_blame(), 5);
}

TEST_F(health, a_link_gets_the_peers_time_until_its_first_echo) {
  links.heard(one, std::nullopt);
  EXPECT_EQ(ticks_to_blame(), 100);
}

TEST_F(health, a_distant_link_gets_longer_but_one_slow_echo_earns_nothing) {
  links.heard(one, 100ms);
  links.heard(one, 3s);
  EXPECT_EQ(ticks_to_blame(), 9);
}

TEST_F(health, nothing_is_blamed_while_all_are_silent_until_the_peers_time_is_over) {
  links.ask(one);
  EXPECT_THAT(links.tick().witnesses, ElementsAre(two));
  for (int tick = 2; tick < 100; ++tick) {
    const auto found = links.tick();
    ASSERT_EQ(found.silent.size() + found.expired.size() + found.witnesses.size(), 0U);
  }
  EXPECT_THAT(links.tick().expired, ElementsAre(one));
}

TEST(flap_damper, doubles_up_to_its_limit_and_forgets) {
  flap_damper damper;
  auto now = start;
  for (const auto hold : {0s, 1s, 2s, 4s, 8s, 16s, 32s, 64s, 64s}) {
    damper.came_up(now);
    EXPECT_EQ(damper.trusted_at(), now + hold);
    damper.failed(now += 1s);
  }
  damper.came_up(now);
  damper.failed(now += 124s);
  damper.came_up(now);
  EXPECT_EQ(damper.trusted_at(), now + 1s);
}

TEST(spreading, takes_turns_among_equals_and_starts_at_home) {
  spreading choice{{{one, path(0)}, {two, path(1)}}};
  for (const auto expected : {two, one, two, one})
    EXPECT_EQ(choice.place(path(1).ends), expected);
  EXPECT_EQ(spreading{{}}.place(path(0).ends), link_id{});
}

TEST(spreading, moves_only_to_a_link_that_is_clearly_better) {
  const auto from_tcp = [](spreading::candidate other, link_standing own = link_standing::ready) {
    return spreading{{{one, path(0), own, false, 1}, other}}.improve(path(0).ends, one);
  };
  const auto rdma = path(0, transport_kind::rdma);
  EXPECT_EQ(from_tcp({two, path(1)}), one);
  EXPECT_EQ(from_tcp({two, rdma}), two);
  EXPECT_EQ(from_tcp({two, rdma, link_standing::ready, true}), one);
  EXPECT_EQ(from_tcp({two, rdma, link_standing::damped}), one);
  EXPECT_EQ(from_tcp({two, rdma, link_standing::damped}, link_standing::damped), one);
  EXPECT_EQ(from_tcp({two, rdma, link_standing::damped}, link_standing::drained), two);
}

TEST(lane_agreement, of_two_proposals_that_cross_the_leaders_stands) {
  lane_agreement leader;
  lane_agreement follower;
  const auto ours = leader.propose(1);
  const auto theirs = follower.propose(5);
  EXPECT_EQ(leader.judge(theirs, true), verdict::overruled);
  EXPECT_EQ(follower.judge(ours, false), verdict::follow);
  EXPECT_EQ(leader.judge(follower.answer(6), true), verdict::agreed);
}

TEST(lane_agreement, a_proposal_that_overtakes_the_answer_is_followed) {
  lane_agreement leader;
  lane_agreement follower;
  ASSERT_EQ(follower.judge(leader.propose(1), false), verdict::follow);
  const auto answer = follower.answer(5);
  EXPECT_EQ(leader.judge(follower.propose(6), true), verdict::follow);
  EXPECT_EQ(leader.judge(answer, true), verdict::stale);
}

TEST(lane_agreement, an_answer_to_an_earlier_proposal_opens_nothing) {
  lane_agreement leader;
  leader.propose(1);
  leader.propose(2);
  EXPECT_EQ(leader.judge({5, 1, true}, true), verdict::stale);
  leader.answer(3);
  EXPECT_EQ(leader.judge({6, 2, true}, true), verdict::astray);
}

TEST(dial_schedule, an_attempt_that_timed_out_is_followed_at_once_and_a_refusal_slowly) {
  dial_schedule schedule;
  const std::vector<dial_schedule::wish> wishes{{path(0), false, 20ms}};
  EXPECT_THAT(schedule.take_due(wishes, start), IsEmpty());
  auto now = schedule.deadline().value();
  EXPECT_EQ(now, start + 20ms);
  for (const auto how : {dial_schedule::ending::failed, dial_schedule::ending::refused}) {
    for (int round = 0; round < 20; ++round) {
      now = std::max(now, schedule.deadline().value());
      schedule.began(schedule.take_due(wishes, now).at(0), one, now);
      EXPECT_TRUE(schedule.ended(one, how, now += 1500ms, 0));
    }
    EXPECT_EQ(schedule.deadline() <= now, how == dial_schedule::ending::failed);
  }
}

TEST(address_claims, hold_after_a_head_start_and_only_while_there_is_no_rival) {
  address_claims claims;
  const auto address = ip("10.0.1.2");
  claims.replace(7, {}, {address}, start);
  claims.await_answer(address, start + 100ms);
  EXPECT_THAT(claims.take_due(start + 299ms), IsEmpty());
  EXPECT_EQ(claims.take_due(start + 300ms).at(0).incarnation, 7U);
  claims.replace(8, {}, {address}, start + 1s);
  EXPECT_THAT(claims.take_due(start + 2s), IsEmpty());
  claims.replace(7, {address}, {}, start + 2s);
  EXPECT_EQ(claims.take_due(start + 3s).at(0).incarnation, 8U);
  claims.await_answer(address, start + 3s);
  claims.replace(8, {address}, {}, start + 3s);
  EXPECT_FALSE(claims.is_waiting() || claims.is_claimed(address));
}

struct group : testing::Test {
  result<std::vector<link_id>> arrive(std::uint8_t network, std::uint64_t incarnation = 7) {
    const link_id id{++serial};
    const hello theirs{.features = feature_link_groups, .incarnation = incarnation, .dial = serial};
    const link_set::arrival news{id, path(network), false, theirs, theirs};
    auto replaced = links.admit(news, serial);
    if (!replaced)
      return replaced;
    for (const auto each : *replaced)
      links.remove(each, {EALREADY, ""}, false, start);
    links.add(news, 100 + serial, start);
    links.confirm();
    return replaced;
  }

  bool is_confirmed(link_id id) {
    links.confirm();
    return links.find(id)->second.latest.confirmed;
  }

  std::uint64_t serial = 0;
  link_set links{0};
  path_plan plan{{transport_kind::tcp}, {}};
};

TEST_F(group, a_link_cannot_vouch_for_itself_nor_speak_for_the_peer) {
  ASSERT_TRUE(arrive(0) && arrive(1));
  const roster claim{.rails = {{ip("10.9.9.9")}}, .links = {{102, true}}};
  links.take_roster(two, {1, 55, claim});
  EXPECT_FALSE(is_confirmed(two));
  EXPECT_EQ(links.confirm(), nullptr);
  EXPECT_FALSE(links.take_drop(two, {true, 1}));
  EXPECT_THAT(links.roster_for(plan).links, IsEmpty());
  EXPECT_EQ(links.candidates(plan, start).size(), 1U);
  EXPECT_EQ(links.weed(plan, 3s, start + 3s).at(0).reason, drop_reason::unconfirmed);
  links.take_roster(one, {1, 44, claim});
  EXPECT_TRUE(is_confirmed(two));
}

TEST_F(group, a_link_takes_over_when_none_is_left_to_vouch_for_it) {
  ASSERT_TRUE(arrive(0) && arrive(1));
  links.remove(one, {ETIMEDOUT, "silent"}, true, start);
  EXPECT_TRUE(is_confirmed(two));
}

TEST_F(group, a_link_goes_with_its_rail_and_may_return_with_it) {
  const std::vector<rail> both{{path(0).ends.local}, {path(1).ends.local}};
  plan.set_ours(both);
  ASSERT_TRUE(arrive(0) && arrive(1));
  EXPECT_THAT(links.weed(plan, 3s, start), IsEmpty());
  plan.set_ours({both[0]});
  const auto weeds = links.weed(plan, 3s, start);
  ASSERT_EQ(weeds.size(), 1U);
  EXPECT_EQ(weeds[0].id, two);
  EXPECT_EQ(weeds[0].reason, drop_reason::rail_down);
  plan.set_ours(both);
  EXPECT_EQ(plan.obstacle(path(1)), "");
}

TEST_F(group, a_hang_up_that_the_peer_explains_afterwards_damps_only_if_it_was_a_fault) {
  ASSERT_TRUE(arrive(0));
  for (const auto& [reason, hold] : {std::pair{drop_reason::disabled, 0s},
                                     {drop_reason::silent, 1s},
                                     {drop_reason::surplus, 1s},
                                     {drop_reason::failed, 2s}}) {
    ASSERT_TRUE(arrive(1));
    links.remove(link_id{serial}, {ECONNRESET, "hung up"}, true, start);
    EXPECT_FALSE(links.take_drop(one, {true, serial, reason}));
    ASSERT_TRUE(arrive(1));
    EXPECT_EQ(links.next_trust(start).value_or(start), start + hold);
  }
}

TEST_F(group, a_restarted_peer_replaces_every_link) {
  ASSERT_TRUE(arrive(0) && arrive(1));
  EXPECT_THAT(*arrive(2, 8), ElementsAre(one, two));
}

TEST_F(group, has_a_limit) {
  for (std::uint8_t network = 0; network < max_links_per_peer; ++network)
    ASSERT_TRUE(arrive(network));
  EXPECT_THAT(complaint(arrive(200)), HasSubstr("limit of links"));
  links.remove(one, {EIO, "broken"}, true, start);
  EXPECT_TRUE(arrive(200));
}

} // namespace
} // namespace rdsd::test
