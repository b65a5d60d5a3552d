#include "api/base/poll_gauge.hpp"

#include <gtest/gtest.h>

namespace rdsd {
namespace {

using namespace std::chrono_literals;

/// A poller on a clock of its own.
struct gauged_poller {
  void yield(poll_gauge::clock::duration length, int times = 1) {
    for (int i = 0; i < times; ++i)
      gauge.note_yield(now += length, length);
  }
  bool polls() const { return gauge.pays(now); }

  poll_gauge gauge;
  poll_gauge::clock::time_point now{1h};
};

TEST(poll_gauge, a_slow_yield_now_and_then_does_not_stop_the_polling) {
  gauged_poller poller;
  for (int round = 0; round < 100; ++round) {
    poller.yield(round % 2 == 0 ? 2ms : 500ms);
    ASSERT_TRUE(poller.polls()) << round;
    poller.yield(1us, 1000);
  }
}

TEST(poll_gauge, a_crowd_stops_it_though_some_yields_are_quick) {
  gauged_poller poller;
  poller.yield(4ms);
  poller.yield(1us, 20);
  poller.yield(4ms);
  EXPECT_FALSE(poller.polls());
  poller.now += 119ms;
  EXPECT_FALSE(poller.polls());
  poller.now += 1ms;
  EXPECT_TRUE(poller.polls());
}

TEST(poll_gauge, a_crowd_that_stays_costs_one_slow_yield_for_each_rest) {
  gauged_poller poller;
  poller.yield(2ms, 3);
  for (int round = 0; round < 10; ++round) {
    ASSERT_FALSE(poller.polls()) << round;
    poller.now += 60ms;
    ASSERT_TRUE(poller.polls()) << round;
    poller.yield(2ms);
  }
}

TEST(poll_gauge, no_rest_is_longer_than_200_ms) {
  gauged_poller poller;
  poller.yield(10s, 2);
  EXPECT_FALSE(poller.polls());
  poller.now += 200ms;
  EXPECT_TRUE(poller.polls());
}

} // namespace
} // namespace rdsd
