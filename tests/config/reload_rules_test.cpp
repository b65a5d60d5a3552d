#include "actors/config/configuration.hpp"
#include "tests/config/support.hpp"
#include "tests/security/rings.hpp"
#include "transport/protocol/links/link_health.hpp"
#include "transport/protocol/links/path_plan.hpp"

namespace rdsd::config {
namespace {

std::string difference(const node_settings& running, const node_settings& wanted) {
  const auto changed = live_changes(running, wanted);
  return changed ? listed(*changed) : changed.error().text;
}

TEST(live_changes, are_those_of_values_and_not_of_spelling) {
  const auto running = *settings_of("threads = 2\nallow-peer = ::1");
  EXPECT_EQ(difference(running, *settings_of("allow_peer=0::1/128\nthreads=02\ntransport=auto")),
            "");
  EXPECT_EQ(difference(running, *settings_of("threads = 2\nlog-level = debug")),
            "allow-peer, log-level");
}

TEST(live_changes, are_refused_whole_for_each_setting_that_needs_a_restart) {
  EXPECT_EQ(difference(*settings_of("threads = 2"), *settings_of("socket = s\nuser-sockets = 1")),
            "it takes a restart to change socket, threads");
}

TEST(live_changes, include_the_keys_and_their_order) {
  const node_settings running{.keys = test::ring_of({1, 2})};
  EXPECT_EQ(difference(running, {.keys = test::ring_of({1, 2})}), "");
  EXPECT_EQ(difference(running, {.keys = test::ring_of({2, 1})}), "keys");
  EXPECT_EQ(difference(running, {}), "keys");
}

int verdict_on(const admission& door, const link_credentials& link,
               const std::vector<key_id>& keys = {}) {
  const auto allowed = door.check_link(link, keys);
  return allowed ? 0 : allowed.error().code;
}

TEST(link_credentials, need_both_the_claimed_and_the_true_address_on_the_list) {
  const auto door = settings_of("allow-peer = 10.0.0.1")->admission;
  const auto on = *ip_address::parse("10.0.0.1");
  const auto off = *ip_address::parse("10.0.0.2");
  EXPECT_EQ(verdict_on(door, {on}), 0);
  EXPECT_EQ(verdict_on(door, {on, off}), EACCES);
  EXPECT_EQ(verdict_on(door, {off, on}), EACCES);
}

TEST(link_credentials, lapse_with_their_key_and_are_renewed_once_for_a_new_first_key) {
  constexpr key_id older{1};
  constexpr key_id newer{2};
  const admission strict{.needs_key = true};
  const link_credentials keyed{.key = older, .preferred_key = older};
  EXPECT_EQ(verdict_on(strict, keyed, {older, newer}), 0);
  EXPECT_EQ(verdict_on(strict, keyed, {newer, older}), EALREADY);
  EXPECT_EQ(verdict_on(strict, {.key = older, .preferred_key = newer}, {newer, older}), 0);
  EXPECT_EQ(verdict_on(strict, keyed, {newer}), EACCES);
  EXPECT_EQ(verdict_on({}, keyed), EACCES);
  EXPECT_EQ(verdict_on({}, {}, {older}), EALREADY);
  EXPECT_EQ(verdict_on({}, {.preferred_key = older}, {older}), 0);
  EXPECT_EQ(verdict_on(strict, {.preferred_key = older}, {older}), EACCES);
}

TEST(changed_dial_subnets, decide_anew_which_rails_are_planned) {
  const auto far = *subnet::parse("10.2.0.2");
  path_plan plan{{transport_kind::tcp}, {}};
  plan.set_ours({{*ip_address::parse("10.1.0.1")}});
  plan.set_theirs({.rails = {{far.base}}});
  EXPECT_TRUE(plan.planned().empty());
  plan.set_allowed({far});
  EXPECT_EQ(plan.planned().size(), 1U);
  plan.set_allowed({});
  EXPECT_TRUE(plan.planned().empty());
}

TEST(changed_timeouts, do_not_count_short_ticks_as_long_ones) {
  using namespace std::chrono_literals;
  link_health health{1ms, 100ms};
  health.add(link_id{1});
  health.ask(link_id{1});
  for (int i = 0; i < 50; ++i)
    health.tick();
  health.set_times(1s, 2s);
  EXPECT_TRUE(health.tick().expired.empty());
  health.set_times(1s, 2s);
  EXPECT_EQ(health.tick().expired.size(), 1U);
}

} // namespace
} // namespace rdsd::config
