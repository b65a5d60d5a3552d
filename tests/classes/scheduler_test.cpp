// The scheduler on a virtual link, whose clock moves on by the time that each packet takes.
#include "transport/protocol/classes/class_scheduler.hpp"

#include "tests/seed.hpp"
#include "transport/protocol/classes/turn_gauge.hpp"

#include <gmock/gmock.h>

#include <cmath>

namespace rdsd::test {
namespace {

using namespace std::chrono_literals;

struct scheduling : testing::Test {
  /// 100 MB/s.
  static constexpr auto time_per_byte = 10ns;

  struct sender {
    lane_load load;
    /// Of its packets, if they are not as long as its turns.
    std::size_t packet_bytes = 0;
    double sent = 0;
  };

  void add(std::uint64_t lane, std::uint8_t tos, std::size_t packet_bytes = 0) {
    senders[lane] = {{tos, true}, packet_bytes};
    scheduler.set(link_id{lane}, senders[lane].load, now);
  }

  /// The lane that went, or 0.
  std::uint64_t step() {
    const auto turn = scheduler.next(table, 16384, now);
    if (!turn)
      return 0;
    latest = *turn;
    auto& each = senders.at(static_cast<std::uint64_t>(turn->lane));
    const auto bytes = each.packet_bytes != 0 ? each.packet_bytes : turn->bytes;
    each.sent += static_cast<double>(bytes);
    each.load.held_bytes += is_acknowledged ? 0 : bytes;
    scheduler.set(turn->lane, each.load, now);
    scheduler.charge(bytes);
    now += bytes * time_per_byte;
    return static_cast<std::uint64_t>(turn->lane);
  }

  void run_for(link_time::duration span) {
    for (auto& [lane, each] : senders)
      each.sent = 0;
    for (const auto end = now + span; now < end;)
      if (step() == 0)
        now = scheduler.due().value_or(end);
  }

  double share(std::uint64_t lane) const {
    double all = 0;
    for (const auto& [id, each] : senders)
      all += each.sent;
    return senders.at(lane).sent / all;
  }

  class_table table;
  class_scheduler scheduler;
  link_time now = link_time{} + 1h;
  std::map<std::uint64_t, sender> senders;
  class_scheduler::turn latest;
  bool is_acknowledged = true;
};

TEST_F(scheduling, shares_bytes_by_weight_whatever_the_packets_sizes) {
  for_each_seed(8, [this](std::uint64_t seed) {
    dice random{seed};
    table.rules.clear();
    double weights = 0;
    for (std::uint8_t tos = 1; tos <= 4; ++tos) {
      table.rules.push_back({"a", tos, 1 + random.below(20U)});
      weights += table.rules.back().weight;
      add(tos, tos, 8000 + random.magnitude(17));
    }
    run_for(1s);
    for (const auto& each : table.rules)
      EXPECT_NEAR(share(each.tos), each.weight / weights, 0.005);
  });
}

TEST_F(scheduling, gives_a_class_no_more_for_having_more_connections) {
  table.rules = {{"a", 1}};
  add(1, 1);
  add(2, 0);
  add(3, 77); // No class has this number.
  run_for(100ms);
  EXPECT_NEAR(share(1), 0.5, 0.01);
  EXPECT_NEAR(share(2), 0.25, 0.01);
  EXPECT_NEAR(share(3), 0.25, 0.01);
}

TEST_F(scheduling, lets_an_idle_class_lend_its_share_and_save_nothing_up) {
  table.rules = {{"a", 1, 9}};
  add(1, 0);
  run_for(100ms);
  EXPECT_NEAR(senders[1].sent, 10e6, 20e3);
  add(2, 1);
  run_for(10ms);
  EXPECT_NEAR(share(2), 0.9, 0.03);
}

TEST_F(scheduling, lets_a_modest_priority_class_go_next_every_time) {
  table.rules = {{"bulk", 1, 1000}, {"quotes", 2, 1, true}};
  add(1, 1);
  for (int round = 0; round < 1000; ++round) {
    ASSERT_EQ(step(), 1U);
    add(2, 2, 100);
    senders[2].load.has_new = false;
    ASSERT_EQ(step(), 2U);
  }
}

TEST_F(scheduling, leaves_the_others_their_share_unless_priority_is_unbounded) {
  table.rules = {{"bulk", 1}, {"quotes", 2, 3, true}, {"orders", 3, 1, true}};
  add(1, 1, 128 << 10);
  add(2, 2);
  add(3, 3);
  for (const std::uint32_t percent : {90U, 100U, 50U, 1U, 99U}) {
    table.priority_share = percent;
    run_for(2s);
    EXPECT_NEAR(share(1), 1 - (percent / 100.0), percent == 100 ? 0 : 0.005);
    EXPECT_NEAR(share(2), 0.75 * percent / 100, 0.005);
  }
}

TEST_F(scheduling, lets_priority_have_a_link_that_nobody_else_wants_and_holds_no_grudge) {
  table.rules = {{"quotes", 1, 1, true}};
  add(1, 1);
  run_for(100ms);
  EXPECT_NEAR(senders[1].sent, 10e6, 20e3);
  add(2, 0);
  EXPECT_EQ(step(), 1U);
}

TEST_F(scheduling, keeps_to_a_rate_even_alone_and_leaves_the_rest_to_others) {
  table.rules = {{.name = "backup", .tos = 1, .weight = 1000, .bits_per_second = 8'000'000}};
  add(1, 1);
  run_for(2s);
  EXPECT_NEAR(senders[1].sent, 2e6, 20e3);
  EXPECT_TRUE(latest.waited_for_rate);
  EXPECT_EQ(latest.bytes, class_scheduler::least_turn_bytes);

  now += 1h;
  add(2, 0);
  run_for(1s);
  EXPECT_NEAR(senders[1].sent, 1e6, 20e3) << "the idle hour has saved nothing up";
  EXPECT_NEAR(senders[2].sent, 99e6, 50e3);
}

TEST_F(scheduling, says_when_a_rate_is_due_and_follows_a_new_one_at_once) {
  table.rules = {{.name = "backup", .tos = 1, .bits_per_second = 8000}};
  add(1, 1, 100'000);
  ASSERT_EQ(step(), 1U);
  ASSERT_EQ(step(), 0U);
  EXPECT_NEAR(std::chrono::duration<double>{*scheduler.due() - now}.count(), 100, 0.1);
  table.rules[0].bits_per_second = 8'000'000'000;
  EXPECT_EQ(step(), 1U);
}

TEST_F(scheduling, never_lends_a_reserve_and_shares_the_rest_of_the_buffer) {
  is_acknowledged = false;
  table.shared_bytes = 50'000;
  table.rules = {{.name = "a", .tos = 1, .reserved_bytes = 10'000},
                 {.name = "b", .tos = 2, .reserved_bytes = 20'000}};
  add(1, 1, 1000);
  run_for(1s);
  EXPECT_EQ(senders[1].sent, 60'000);
  EXPECT_EQ(latest.may_hold_bytes, 60'000U);
  add(2, 2, 1000);
  run_for(1s);
  EXPECT_EQ(senders[2].sent, 20'000);

  senders[1].load.held_bytes = 40'000;
  scheduler.set(link_id{1}, senders[1].load, now);
  ASSERT_NE(step(), 0U);
  EXPECT_TRUE(latest.waited_for_buffer);
  run_for(1s);
  EXPECT_EQ(senders[1].load.held_bytes + senders[2].load.held_bytes, 80'000U);
}

TEST_F(scheduling, lets_a_long_datagram_finish_and_frees_what_an_ended_lane_held) {
  table.shared_bytes = 0;
  table.rules = {{"a", 1}};
  add(1, 1);
  scheduler.set(link_id{2}, {.tos = 1, .has_numbered = true, .held_bytes = 16U << 20}, now);
  const auto turn = scheduler.next(table, 16384, now);
  ASSERT_TRUE(turn);
  EXPECT_EQ(turn->lane, link_id{2});
  EXPECT_EQ(turn->may_hold_bytes, 16U << 20);
  scheduler.charge(16384);
  EXPECT_EQ(step(), 0U);
  scheduler.set(link_id{2}, {}, now);
  EXPECT_EQ(step(), 1U);
}

TEST_F(scheduling, counts_a_class_that_is_removed_as_the_default_one) {
  table.rules = {{"a", 1, 1, true}, {"b", 2, 2}};
  for (std::uint8_t tos = 0; tos < 3; ++tos)
    add(tos + 1U, tos);
  run_for(100ms);
  table.rules.erase(table.rules.begin());
  run_for(1s);
  EXPECT_NEAR(share(2), 1.0 / 6, 0.005);
  EXPECT_NEAR(share(3), 2.0 / 3, 0.005);
}

TEST(turn_gauge, grows_however_long_the_round_trip) {
  for (const link_time::duration trip : {100us, 700us, 1000us, 1400us, 20'000us}) {
    turn_gauge gauge;
    for (link_time now{}; now < link_time{} + 1s; now += trip)
      gauge.note_sent(turn_gauge::window_for(gauge.bytes(), trip), now);
    EXPECT_EQ(gauge.bytes(), turn_gauge::most_bytes) << trip.count();
  }
}

TEST(turn_gauge, follows_the_links_speed_up_and_down) {
  turn_gauge gauge;
  link_time now{};
  const auto settle_at = [&](double bits_per_second) {
    for (const auto end = now + 200ms; now < end;) {
      now += std::chrono::nanoseconds{
          std::llround(8e9 * static_cast<double>(gauge.bytes()) / bits_per_second)};
      gauge.note_sent(gauge.bytes(), now);
    }
    return gauge.bytes();
  };
  EXPECT_EQ(settle_at(100e6), turn_gauge::least_bytes);
  EXPECT_EQ(settle_at(1e9), 32768U);
  EXPECT_EQ(settle_at(25e9), turn_gauge::most_bytes);
  EXPECT_EQ(settle_at(100e6), turn_gauge::least_bytes);
}

} // namespace
} // namespace rdsd::test
