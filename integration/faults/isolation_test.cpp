// A stopped, dead or full receiver holds up only those who send to it.
#include "integration/harness/cluster.hpp"
#include "integration/harness/verdict.hpp"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <poll.h>
#include <sys/epoll.h>

#include <set>

namespace rdsd::harness {
namespace {

using namespace std::chrono_literals;

constexpr size_mix one_kib{1024, 1024};

/// A process that binds port 4000, stops, and when resumed reads `count` datagrams.
class stopped_reader : public child_process {
public:
  stopped_reader(const node& home, int buffer_bytes, std::size_t count)
      : child_process("reader", [&] {
          numbered_client socket{home, one_kib, 4000};
          socket.set_option(SOL_SOCKET, SO_RCVBUF, buffer_bytes);
          ::raise(SIGSTOP);
          socket.receive_next(count);
        }) {
    await_pause();
  }
};

TEST(isolation, a_stopped_reader_pushes_back_16_senders_and_status_tells_all) {
  constexpr std::size_t flooders = 16;
  constexpr std::size_t count = 4000;
  constexpr int buffer_bytes = 256 << 10;
  cluster net{2};
  const endpoint port = net[1].at(4000);
  stopped_reader reader{net[1], buffer_bytes, flooders * count};
  std::deque<numbered_client> senders;
  std::deque<background> floods;
  net[1].process().pause(); // Until each sender has more outstanding than the reader can hold.
  for (std::size_t i = 0; i < flooders; ++i) {
    auto& sender = senders.emplace_back(net[0], one_kib);
    floods.emplace_back([&] {
      sender.send_next(port, count);
      EXPECT_EQ(sender.flush(), 0);
    });
  }
  for (const auto& each : senders)
    wait_for("a backlog", [&] { return each.backlog().bytes > 4 * std::size_t{buffer_bytes}; });
  net[1].process().resume();
  for (const auto& each : senders)
    wait_for("push-back", [&] { return each.backlog(port).congested == 1; });

  const auto full = net[1].status().at("sockets").at(0);
  EXPECT_EQ(full.at("port"), 4000);
  EXPECT_EQ(full.at("pid"), reader.pid());
  EXPECT_EQ(full.at("congested"), true);
  EXPECT_LE(full.at("unread_bytes"), (2 * buffer_bytes) + 1024);
  EXPECT_EQ(full.at("held_senders"), nlohmann::json::array({to_string(net[0].address())}));
  const auto waiting = net[0].status().at("sockets");
  for (const auto& socket : waiting) {
    const auto& flow = socket.at("flows").at(0);
    EXPECT_EQ(flow.at("destination"), to_string(port));
    EXPECT_EQ(flow.at("state"), "congested");
    EXPECT_GT(flow.at("datagrams"), 0);
    EXPECT_EQ(flow.at("bytes"), 1024 * flow.at("datagrams").get<int>());
  }

  numbered_client near{net[0], one_kib};
  numbered_client far{net[1], one_kib};
  background reading{[&] { far.receive_next(20'000); }};
  near.send_next(far.name(), 20'000);
  reading.finish();
  EXPECT_TRUE(std::ranges::none_of(floods, &background::has_ended));

  reader.resume();
  EXPECT_EQ(reader.wait(), 0);
  EXPECT_EQ(net[0].counter("links_lost"), 0U);
}

TEST(isolation, a_blocked_send_returns_when_the_receiver_is_killed) {
  for (const bool local : {false, true}) {
    const node near;
    const node far;
    const node& home = local ? near : far;
    stopped_reader reader{home, 4096, 0};
    numbered_client sender{near, one_kib};
    sender.congest(home.at(4000));
    background blocked{[&] { sender.send_next(home.at(4000)); }};
    blocked.await_sleep();
    reader.end_with(SIGKILL);
    blocked.finish();
    EXPECT_EQ(sender.flush(), ECONNREFUSED);
  }
}

/// One socket with a quota for each of 100 destinations, run by epoll on its event queue. It sends
/// to a destination until that refuses, and again only after an event has named it.
class fan_out : public testing::Test {
protected:
  static constexpr std::size_t quota = 300;

  fan_out() {
    sender.set_option(SOL_SOCKET, SO_SNDBUF, 128 << 10);
    epoll_event interest{.events = EPOLLIN};
    checked(::epoll_ctl(set.get(), EPOLL_CTL_ADD, sender.enable_events(), &interest),
            "cannot watch the event queue");
    for (int i = 0; i < 99; ++i)
      receivers.emplace_back(far, one_kib);
  }

  void pump(const endpoint& to) {
    int error = 0;
    while (sender.sent_to(to) < quota && error == 0)
      error = sender.try_send_next(to);
    if (error == 0)
      unfinished.erase(to);
    else if (error != EAGAIN && error != ENOBUFS)
      throw std::runtime_error{system_failure("cannot send", error).text};
  }

  /// False if nothing happens within `limit`. An event can be taken before its wake-up comes, so
  /// one wake-up may find nothing. A second in a row would be spinning.
  bool turn(std::chrono::milliseconds limit = patience()) {
    epoll_event woken{};
    if (::epoll_wait(set.get(), &woken, 1, static_cast<int>(limit.count())) != 1)
      return false;
    auto event = sender.try_next_event();
    EXPECT_TRUE(event || !woken_for_nothing) << "the loop spins";
    woken_for_nothing = !event;
    for (; event; event = sender.try_next_event())
      if (event->type == RDSD_EVENT_WRITABLE)
        pump(destination_of(*event));
    return true;
  }

  /// The 99 get their quota, and then the loop sleeps although `bad` has more to come.
  void serve_all_but(const endpoint& bad) {
    unfinished.insert(bad);
    for (const auto& each : receivers)
      unfinished.insert(each.name());
    pump(bad);
    for (const auto& each : receivers)
      pump(each.name());
    while (unfinished != std::set{bad})
      ASSERT_TRUE(turn());
    for (auto& each : receivers)
      each.receive_next(quota);
    wait_for("the loop to sleep", [&] { return !turn(300ms); });
    EXPECT_LT(sender.sent_to(bad), quota);
  }

  void finish(numbered_client& recovered) {
    background reading{[&] { recovered.receive_next(quota); }};
    while (!unfinished.empty())
      ASSERT_TRUE(turn());
    EXPECT_EQ(sender.flush(), 0);
  }

  node near;
  node far;
  numbered_client sender{near, one_kib};
  std::deque<numbered_client> receivers;
  unique_fd set{checked(::epoll_create1(EPOLL_CLOEXEC), "cannot make an epoll set")};
  std::set<endpoint> unfinished;
  bool woken_for_nothing = false;
};

TEST_F(fan_out, goes_on_past_a_dead_destination_and_is_told_of_its_return) {
  node late{{.started = false}};
  serve_all_but(late.at(4000));
  EXPECT_EQ(sender.backlog(late.at(4000)).down, 1U);
  EXPECT_EQ(sender.backlog(late.at(4000)).congested, 0U);
  numbered_client recovered{start_with_port(late, 4000, near), one_kib};
  finish(recovered);
}

TEST_F(fan_out, goes_on_past_a_congested_destination_and_is_told_when_it_clears) {
  numbered_client full{far, one_kib};
  full.set_option(SOL_SOCKET, SO_RCVBUF, 8192);
  serve_all_but(full.name());
  EXPECT_EQ(sender.backlog(full.name()).down, 0U);
  EXPECT_EQ(sender.backlog(full.name()).congested, 1U);
  finish(full);
}

TEST(isolation, dials_that_a_paused_peer_lets_time_out_are_not_logged_one_by_one) {
  const node near{{.flags = {"--connect-timeout", "100"}}};
  const node far;
  const client sender{near};
  const client receiver{far};
  far.process().pause();
  sender.send(receiver.name(), "patient");
  near.await_counter("dials_failed", 2);
  const auto logged = near.log();
  near.await_counter("dials_failed", near.counter("dials_failed") + 6);
  EXPECT_EQ(near.log(), logged);
  far.process().resume();
  EXPECT_EQ(receiver.receive().payload, "patient");
  EXPECT_EQ(sender.flush(), 0);
}

} // namespace
} // namespace rdsd::harness
