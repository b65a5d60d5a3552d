#include "api/client/poll_habit.hpp"

#include <gtest/gtest.h>

namespace rdsd::client {
namespace {

using namespace std::chrono_literals;

/// Returns how many of `count` waits polled. Sleeping makes a wait longer by `waking`.
int polls_in(poll_habit& habit, int count, std::chrono::microseconds length,
             std::chrono::microseconds waking = {}) {
  int polls = 0;
  for (; count > 0; --count) {
    const bool polled = habit.wants_to_poll();
    if (polled) {
      ++polls;
      habit.note_poll(length < poll_habit::window);
    }
    if (!polled || length >= poll_habit::window)
      habit.note_sleep(length + waking);
  }
  return polls;
}

TEST(poll_habit, stops_for_rare_datagrams_and_resumes_when_waits_turn_short) {
  poll_habit habit;
  EXPECT_EQ(polls_in(habit, 1000, 10ms), 8);
  EXPECT_EQ(polls_in(habit, 1000, 20us, 200us), 999);
}

TEST(poll_habit, is_not_put_off_by_a_long_wait_now_and_then) {
  poll_habit habit;
  for (int i = 0; i < 100; ++i)
    ASSERT_EQ(polls_in(habit, 2, 1s) + polls_in(habit, 1, 20us), 3);
}

TEST(poll_habit, tries_seldom_while_waits_are_just_too_long_but_never_gives_up) {
  poll_habit habit;
  EXPECT_LT(polls_in(habit, 6400, 200us), 120);
  EXPECT_GE(polls_in(habit, 1000, 20us), 1000 - 64);
}

} // namespace
} // namespace rdsd::client
