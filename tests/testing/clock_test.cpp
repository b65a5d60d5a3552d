// What follows the virtual clock.
#include "tests/testing/support.hpp"

#include <sys/epoll.h>
#include <unistd.h>

#include <atomic>
#include <thread>

namespace rdsd::test {
namespace {

using simulated_clock = linked_pair;

TEST_F(simulated_clock, nothing_happens_until_somebody_waits) {
  a.send_to("hello", to_b);
  EXPECT_THAT(payloads_at(b), IsEmpty());
  EXPECT_EQ(elapsed(), 0s);
  net.advance(1h);
  EXPECT_THAT(payloads_at(b), ElementsAre("hello"));
  EXPECT_EQ(elapsed(), 1h);
}

TEST_F(simulated_clock, a_datagram_takes_from_once_to_twice_the_latency) {
  net.set_latency(20ms);
  a.send_to("hello", to_b);
  ASSERT_TRUE(net.run_until([&] { return b.try_peek().has_value(); }));
  EXPECT_GE(elapsed(), 20ms);
  EXPECT_LE(elapsed(), 40ms);
}

TEST_F(simulated_clock, each_timeout_takes_exactly_its_time) {
  std::array<char, 8> room{};
  EXPECT_FALSE(b.receive(room, 1h));
  EXPECT_EQ(elapsed(), 1h);
  b.set_receive_timeout(1h);
  EXPECT_TRUE(fails([&] { b.receive(); }, ETIMEDOUT));
  EXPECT_EQ(elapsed(), 2h);
  EXPECT_FALSE(a.next_event(1h));
  EXPECT_EQ(elapsed(), 3h);
  EXPECT_FALSE(net.run_until([] { return false; }, 1h));
  EXPECT_EQ(elapsed(), 4h);

  net.isolate(1);
  a.set_send_buffer_bytes(4096);
  a.set_send_timeout(1min);
  a.send_to(std::string(4000, 'x'), to_b);
  EXPECT_TRUE(fails([&] { a.send_to("more", to_b); }, ETIMEDOUT));
  EXPECT_FALSE(a.flush(1min));
  EXPECT_FALSE(net.run_until_idle(1min));
  EXPECT_EQ(elapsed(), 4h + 3min);
}

TEST_F(simulated_clock, poll_and_epoll_run_the_cluster) {
  pollfd entry{b.fd(), POLLIN, 0};
  EXPECT_EQ(poll(&entry, 1, 60'000), 0);
  const timespec minute{60, 0};
  EXPECT_EQ(ppoll(&entry, 1, &minute, nullptr), 0);
  EXPECT_EQ(elapsed(), 2min);
  a.send_to("one", to_b);
  EXPECT_EQ(poll(&entry, 1, -1), 1);
  EXPECT_THAT(payloads_at(b), ElementsAre("one"));

  const int set = epoll_create1(0);
  epoll_event event{.events = EPOLLIN | EPOLLET};
  ASSERT_EQ(epoll_ctl(set, EPOLL_CTL_ADD, b.fd(), &event), 0);
  a.send_to("two", to_b);
  EXPECT_EQ(epoll_wait(set, &event, 1, -1), 1);
  start = net.now();
  EXPECT_EQ(epoll_pwait(set, &event, 1, 60'000, nullptr), 0);
  EXPECT_EQ(elapsed(), 1min);
  EXPECT_THAT(payloads_at(b), ElementsAre("two"));
  close(set);
  EXPECT_EQ(epoll_wait(set, &event, 1, -1), -1);
  EXPECT_EQ(errno, EBADF);
}

TEST_F(simulated_clock, a_wait_without_end_fails_after_the_patience) {
  EXPECT_TRUE(fails([&] { b.receive(); }, EDEADLK, "for ever for a datagram"));
  EXPECT_EQ(elapsed(), 10min);
  net.set_patience(1min);
  pollfd entry{b.fd(), POLLIN, 0};
  EXPECT_EQ(poll(&entry, 1, -1), -1);
  EXPECT_EQ(errno, EDEADLK);
  EXPECT_EQ(elapsed(), 11min);
  EXPECT_TRUE(fails([&] { a.next_event(); }, EDEADLK, "an event"));

  net.isolate(1);
  a.send_to("stuck", to_b);
  EXPECT_TRUE(fails([&] { a.flush(); }, EDEADLK, "acknowledgements"));
  net.stop_daemon(2);
  EXPECT_TRUE(fails([&] { const rds::socket late{net.address(2)}; }, EDEADLK, "stopped or paused"));
}

TEST_F(simulated_clock, a_datagram_expires_at_its_deadline) {
  net.power_off(2);
  a.send_to("brief", net.address(2, 4000), {0, 30s});
  EXPECT_TRUE(fails([&] { a.flush(); }, ETIME));
  EXPECT_GE(elapsed(), 30s);
  EXPECT_LE(elapsed(), 30s + 10ms);
}

TEST_F(simulated_clock, a_closed_socket_lingers_for_its_time_and_no_longer) {
  rds::socket receiver{net.address(2, 4000)};
  net.isolate(2);
  for (const auto linger : {10s, 30s}) {
    rds::socket sender{net.address(0)};
    sender.set_linger(linger);
    sender.send_to(std::to_string(linger.count()), net.address(2, 4000));
  }
  net.advance(20s);
  net.heal();
  ASSERT_TRUE(net.run_until_idle());
  EXPECT_THAT(payloads_at(receiver), ElementsAre("30"));
}

TEST_F(simulated_clock, another_thread_waits_for_the_clock_and_does_not_move_it) {
  std::atomic<bool> has_timed_out{false};
  b.set_receive_timeout(1min);
  std::thread other{[&] {
    EXPECT_EQ(poll(nullptr, 0, 1), 0);
    EXPECT_TRUE(fails([&] { b.receive(); }, ETIMEDOUT));
    has_timed_out = true;
  }};
  std::this_thread::sleep_for(20ms);
  EXPECT_EQ(elapsed(), 0s);
  EXPECT_FALSE(has_timed_out);
  for (; !has_timed_out; std::this_thread::sleep_for(1ms))
    net.advance(10s);
  other.join();
  EXPECT_GE(elapsed(), 1min);
}

} // namespace
} // namespace rdsd::test
