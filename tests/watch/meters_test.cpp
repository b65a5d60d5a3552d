// What a connection and a socket measure for status.
#include "tests/support.hpp"
#include "transport/protocol/delivery/backlog_clock.hpp"
#include "transport/protocol/traffic_meter.hpp"

namespace rdsd::test {
namespace {

using namespace std::chrono_literals;

constexpr backlog_clock::time_point dawn{1h};

TEST(backlog_clock, is_exact_for_a_stuck_flow_however_much_is_added) {
  backlog_clock flow;
  for (std::uint32_t i = 0; i < 1000; ++i)
    flow.note(0, i + 1, dawn + i * 1s);
  EXPECT_EQ(flow.age(0, dawn + 1000s), 1000s);
  EXPECT_EQ(flow.age(1000, dawn + 1000s), 0s);
}

TEST(backlog_clock, follows_a_queue_that_never_empties_even_as_its_index_wraps) {
  backlog_clock flow;
  constexpr std::uint32_t first = UINT32_MAX - 5000;
  // One datagram comes each millisecond, and waits for 400.
  for (std::uint32_t i = 0; i < 10'000; ++i) {
    const auto settled = i - std::min(i, 400U);
    const auto now = dawn + i * 1ms;
    flow.note(first + settled, first + i + 1, now);
    const auto truth = (i - settled) * 1ms;
    ASSERT_GE(flow.age(first + settled, now), truth) << i;
    ASSERT_LE(flow.age(first + settled, now), truth + truth / 2) << i;
  }
}

TEST(backlog_clock, starts_afresh_once_the_flow_has_been_idle) {
  backlog_clock flow;
  flow.note(0, 5, dawn);
  flow.clear();
  flow.note(0, 5, dawn + 10s);
  EXPECT_EQ(flow.age(0, dawn + 11s), 1s);
}

TEST(round_trip_histogram, has_each_bound_in_its_own_bucket) {
  round_trip_histogram trips;
  for (const auto trip : {0us, 25us, 26us, 5'000'000us, 5'000'001us})
    trips.add(trip);
  EXPECT_EQ(trips.buckets.at(0), 2U);
  EXPECT_EQ(trips.buckets.at(1), 1U);
  EXPECT_EQ(trips.buckets.at(16), 1U);
  EXPECT_EQ(trips.buckets.at(17), 1U);
  EXPECT_EQ(trips.count(), 5U);
  EXPECT_EQ(trips.sum_us, 10'000'052U);
}

TEST(traffic_meter, keeps_its_total_when_there_are_too_many_paths) {
  traffic_meter meter;
  for (int i = 1; i <= 200; ++i) {
    const link_path path{{ip("10.0.0.1"), ip("10.0.1." + std::to_string(i))}};
    meter.count_sent(path, 2, 1ULL << 32, 1);
    meter.count_received(path, 3, 10);
    EXPECT_EQ(meter.by_path().at(path).datagrams_sent, 2U);
  }
  EXPECT_LE(meter.by_path().size(), traffic_meter::max_paths);
  EXPECT_EQ(meter.total(), (traffic_counts{400, 200ULL << 32, 200, 600, 2000}));
}

} // namespace
} // namespace rdsd::test
