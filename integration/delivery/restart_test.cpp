// Daemons that are replaced or paused while their clients go on.
#include "integration/harness/cluster.hpp"
#include "integration/harness/steady_stream.hpp"
#include "integration/harness/verdict.hpp"

#include <gtest/gtest.h>

#include <sys/epoll.h>

#include <algorithm>
#include <random>
#include <thread>

namespace rdsd::harness {
namespace {

using namespace std::chrono_literals;

/// Ends the daemons of `victims` at random moments, 125 times or more, under three kinds of traffic
/// from `near` to `far` and one back: bulk, to a port that is mostly full, and refused.
void restart_under_load(node& near, node& far, const std::vector<node*>& victims) {
  const auto seed = std::random_device{}();
  SCOPED_TRACE("seed " + std::to_string(seed));
  std::mt19937 random{seed};
  const auto dawdle = [&] { std::this_thread::sleep_for(random() % 8000 * 1us); };

  const size_mix sizes{.rare_most = volume(600'000, 100'000)};
  numbered_client left{near, sizes};
  numbered_client right{far, sizes};
  numbered_client pusher{near};
  numbered_client narrow{far};
  narrow.set_option(SOL_SOCKET, SO_RCVBUF, 4096);
  for (const client* each : {&left, &right, &pusher})
    each->set_option(SOL_SOCKET, SO_SNDBUF, each == &pusher ? 32768 : 1 << 20);
  const client stray{near};
  stray.enable_events();
  const endpoint unbound = far.at(4000);
  transcript refusals;
  {
    const steady_stream rightwards{left, right};
    const steady_stream leftwards{right, left};
    const steady_stream squeezed{pusher, narrow};
    squeezed.await_progress();
    for (std::size_t kills = 0; kills < volume(125, 8);) {
      stray.send(unbound, "refused", refusals.size() + 1);
      refusals.push_back('#' + std::to_string(refusals.size() + 1) + " refused: no socket");
      dawdle();
      auto chosen = victims;
      std::ranges::shuffle(chosen, random);
      chosen.resize(kills == 0 ? chosen.size() : 1 + (random() % chosen.size()));
      for (node* each : chosen) {
        each->stop(random() % 3 == 0 ? SIGTERM : SIGKILL);
        ++kills;
      }
      if (random() % 5 == 0) { // While it recovers.
        chosen.front()->launch();
        dawdle();
        chosen.front()->kill();
        ++kills;
      }
      for (node* each : chosen)
        each->start();
      if (random() % 4 != 0)
        rightwards.await_progress();
    }
  }
  EXPECT_EQ(take_outcomes(stray, refusals.size())[unbound], refusals);
  EXPECT_EQ(near.counter("peer_restarts") + far.counter("peer_restarts"), 0U);
}

TEST(restart, of_the_sending_side_under_load_loses_nothing) {
  cluster net{2};
  restart_under_load(net[0], net[1], {&net[0]});
}

TEST(restart, of_the_receiving_side_under_load_loses_nothing) {
  cluster net{2};
  restart_under_load(net[0], net[1], {&net[1]});
}

TEST(restart, of_both_sides_under_load_loses_nothing) {
  cluster net{2};
  restart_under_load(net[0], net[1], {&net[0], &net[1]});
}

TEST(restart, under_local_load_loses_nothing) {
  node home{{.addresses = ipv4_test_addresses(1)}};
  restart_under_load(home, home, {&home});
}

void sleep_in_epoll_then_receive(numbered_client& socket, std::size_t count) {
  const unique_fd set{checked(::epoll_create1(EPOLL_CLOEXEC), "cannot make an epoll set")};
  epoll_event event{.events = EPOLLIN | EPOLLET};
  checked(::epoll_ctl(set.get(), EPOLL_CTL_ADD, socket.fd(), &event), "cannot watch a socket");
  if (::epoll_wait(set.get(), &event, 1, patience_ms()) != 1 || event.events != EPOLLIN)
    throw std::runtime_error{"epoll_wait did not return for a datagram"};
  socket.receive_next(count);
}

TEST(restart, needs_nothing_from_clients_that_are_asleep_stopped_or_gone) {
  constexpr std::size_t count = 100;
  cluster net{2};
  const auto receive_on = [&](std::uint16_t port, bool in_epoll) {
    return [&, port, in_epoll] {
      numbered_client socket{net[1], {}, port};
      ::raise(SIGSTOP);
      in_epoll ? sleep_in_epoll_then_receive(socket, count) : socket.receive_next(count);
    };
  };
  child_process asleep{"asleep", receive_on(4000, true)};
  child_process stopped{"stopped", receive_on(4001, false)};
  child_process gone{"gone", [&] {
                       numbered_client socket{net[0]};
                       ::raise(SIGSTOP);
                       socket.send_next(net[1].at(4000), count);
                       socket.send_next(net[1].at(4001), count);
                       ::_exit(0);
                     }};
  for (auto* each : {&asleep, &stopped, &gone})
    each->await_pause();
  asleep.resume();
  wait_for("a client to sleep", [&] { return is_asleep(asleep.pid()); });

  net[1].stop();
  gone.resume();
  ASSERT_EQ(gone.wait(), 0);
  net[0].restart();
  net[0].await_column("sockets", "state", {"lingering"});
  net[1].start();
  EXPECT_EQ(asleep.wait(), 0);
  net[0].await_column("sockets", "state", {});
  stopped.resume();
  EXPECT_EQ(stopped.wait(), 0);
}

TEST(pause, of_a_client_and_then_a_daemon_past_every_timer_loses_nothing) {
  // A stalled connection probes after 1 s, and an RDMA send may take 10 s.
  const auto past_every_timer = transport_under_test() == "rdma" ? 11s : 3s;
  const auto count = volume(10'000, 500);
  constexpr size_mix one_kib{1024, 1024};
  cluster net{2, {"--connect-timeout", is_slow_machine() ? "3000" : "500"}};
  child_process reader{"reader", [&] {
                         numbered_client socket{net[1], one_kib, 4000};
                         socket.set_option(SOL_SOCKET, SO_RCVBUF, 65536);
                         ::raise(SIGSTOP);
                         socket.receive_next(count);
                       }};
  reader.await_pause();
  numbered_client sender{net[0], one_kib};
  numbered_client left{net[0]};
  numbered_client right{net[1]};
  left.set_option(SOL_SOCKET, SO_SNDBUF, 65536);
  const background held{[&] {
    sender.send_next(net[1].at(4000), count);
    EXPECT_EQ(sender.flush(), 0);
  }};
  net[1].await_counter("ports_congested", 1);
  const auto links_lost = net[0].counter("links_lost");
  const auto logged = net[0].log().size() + net[1].log().size();
  std::this_thread::sleep_for(2s);

  const steady_stream stream{left, right};
  stream.await_progress();
  net[1].process().pause();
  std::this_thread::sleep_for(past_every_timer);
  net[1].process().resume();
  stream.await_progress();
  reader.resume();
  EXPECT_EQ(reader.wait(), 0);
  // The longer pause outlasts the peer timeout too, which costs the link once.
  EXPECT_EQ(net[0].counter("links_lost"), links_lost + (past_every_timer > 5s ? 1 : 0));
  EXPECT_LT(net[0].log().size() + net[1].log().size(), logged + 1000);
}

} // namespace
} // namespace rdsd::harness
