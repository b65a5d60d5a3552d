#include "actors/events/congestion_log.hpp"
#include "actors/events/first_errors.hpp"
#include "tests/events/support.hpp"

namespace rdsd::test {
namespace {

const event_viewer an_operator{true};

TEST(first_error, is_unchanged_by_a_second_until_its_kind_is_cleared) {
  first_errors errors;
  const node_event first{.kind = link_lost, .remote = host(1), .text = "first", .time = 1s};
  const node_event second{.kind = link_lost, .remote = host(2), .count = 4, .time = 2s};
  for (const auto& each : {first, second, node_event{key_violation}, node_event{link_up}})
    errors.note(each);
  auto latched = errors.list(an_operator);
  ASSERT_EQ(latched.size(), 2U);
  EXPECT_EQ(latched[0].event, first);
  EXPECT_EQ(latched[0].total, 5U);
  EXPECT_EQ(latched[0].latest, 2s);
  EXPECT_EQ(errors.list({.user = 7}).size(), 1U) << "violations are for operators";

  errors.clear(link_lost);
  errors.note(second);
  latched = errors.list(an_operator);
  ASSERT_EQ(latched.size(), 2U);
  EXPECT_EQ(latched[0].event, second);
  EXPECT_EQ(latched[1].total, 1U);
}

TEST(first_error, tells_its_owner_nothing_of_other_users) {
  first_errors errors;
  errors.note({.kind = socket_dropped, .user = 1, .time = 1s});
  errors.note({.kind = socket_dropped, .user = 2, .time = 2s});
  EXPECT_EQ(errors.list(an_operator).at(0).total, 2U);
  EXPECT_EQ(errors.list({.user = 1}).at(0).total, 1U);
  EXPECT_EQ(errors.list({.user = 1}).at(0).latest, 1s);
  EXPECT_THAT(errors.list({.user = 2}), IsEmpty());
}

struct congestion : testing::Test {
  void begin(std::chrono::seconds at, std::uint16_t port = 2, std::uint32_t user = 1) {
    log.note({.kind = port_congested,
              .local = host(1, port),
              .user = user,
              .first_time = at,
              .time = at});
  }

  void spell(std::chrono::seconds at, std::chrono::seconds length, std::uint16_t port = 2,
             std::uint32_t user = 1) {
    begin(at, port, user);
    log.note({.kind = port_cleared,
              .local = host(1, port),
              .user = user,
              .duration = length,
              .longest = length,
              .first_time = at,
              .time = at + length});
  }

  congestion_log log;
};

TEST_F(congestion, joins_spells_that_follow_closely_and_counts_one_that_is_ongoing) {
  spell(100s, 3s);
  spell(104s, 5s);
  begin(200s);
  const auto entries = log.list(an_operator, 207s);
  ASSERT_EQ(entries.size(), 2U);
  EXPECT_EQ(std::tuple(entries[0].began, entries[0].ended, entries[0].spells, entries[0].total,
                       entries[0].longest),
            std::tuple(100s, 109s, 2U, 8s, 5s));
  EXPECT_EQ(std::tuple(entries[1].ongoing_since, entries[1].spells, entries[1].total),
            std::tuple(200s, 1U, 7s));
}

TEST_F(congestion, is_cleared_but_for_what_is_ongoing) {
  spell(100s, 1s, 3);
  spell(100s, 1s);
  begin(102s);
  log.clear();
  const auto entries = log.list(an_operator, 104s);
  ASSERT_EQ(entries.size(), 1U);
  EXPECT_EQ(std::tuple(entries[0].began, entries[0].total), std::tuple(102s, 2s));
}

TEST_F(congestion, of_one_user_is_hidden_from_another_and_displaces_none_of_its_entries) {
  spell(1s, 1s, 2, 2);
  begin(1s, 3);
  for (std::uint16_t port = 4; port < 1000; ++port)
    spell(2s, 1s, port);
  EXPECT_EQ(log.list({.user = 2}, 5s).size(), 1U);
  const auto entries = log.list(an_operator, 5s);
  ASSERT_EQ(entries.size(), congestion_log::capacity);
  EXPECT_EQ(entries[1].local.port, 3) << "it is ongoing";
  EXPECT_EQ(entries.back().local.port, 999);
}

} // namespace
} // namespace rdsd::test
