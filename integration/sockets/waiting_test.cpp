// Calls that would wait: non-blocking mode, timeouts, signals, poll and epoll.
#include "integration/sockets/socket_pair.hpp"

#include "integration/harness/signal_handler.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>

namespace rdsd::harness {
namespace {

using namespace std::chrono_literals;
using readiness = socket_pair;

enum class obstacle : std::uint8_t { no_datagram, no_room, congestion, no_ack, no_event };

/// The sender's socket, in a state where one kind of call has to wait.
class blocked_call : public socket_pair, public testing::WithParamInterface<obstacle> {
protected:
  blocked_call() {
    sender.set_option(SOL_SOCKET, SO_SNDBUF, 65536);
    receiver.set_option(SOL_SOCKET, SO_RCVBUF, 4096);
    if (GetParam() == obstacle::no_event)
      sender.enable_events();
    if (GetParam() == obstacle::congestion) {
      deliver(std::string(5000, 'x'));
      wait_for("congestion", [&] { return sender.backlog(port).congested == 1; });
    }
    fill(dead);
    if (GetParam() == obstacle::no_event)
      take_event(sender, RDSD_EVENT_PEER_DOWN);
    limit_waits_to(0ms);
  }

  /// 0 for no limit.
  void limit_waits_to(std::chrono::milliseconds limit) {
    sender.set_timeout(SO_SNDTIMEO, limit);
    sender.set_timeout(SO_RCVTIMEO, limit);
    timeout_ms_ = limit == 0ms ? -1 : static_cast<int>(limit.count());
  }

  int call() const {
    const auto to = (GetParam() == obstacle::congestion ? port : dead).to_socket_address();
    rds_event event{};
    switch (GetParam()) {
    case obstacle::no_datagram:
      return error_of(rds_recv(sender.fd(), nullptr, 0, 0));
    case obstacle::no_ack:
      return sender.flush(timeout_ms_);
    case obstacle::no_event:
      return error_of(rds_next_event(sender.fd(), &event, timeout_ms_));
    default:
      return error_of(rds_sendto(sender.fd(), "x", 1, 0, to.get(), to.length));
    }
  }

  /// Lets the call end, and returns what it should then give.
  int remove_obstacle() const {
    if (GetParam() == obstacle::no_datagram)
      receiver.send(sender.name(), "");
    else if (GetParam() == obstacle::congestion)
      receiver.receive();
    else
      sender.cancel(dead);
    return GetParam() == obstacle::no_ack ? ECANCELED : 0;
  }

private:
  int timeout_ms_ = -1;
};

TEST_P(blocked_call, goes_on_when_the_obstacle_goes) {
  int error = -1;
  background caller{[&] { error = call(); }};
  caller.await_sleep();
  const int expected = remove_obstacle();
  caller.finish();
  EXPECT_EQ(error, expected);
}

TEST_P(blocked_call, times_out_but_not_early) {
  limit_waits_to(50ms);
  const auto start = std::chrono::steady_clock::now();
  EXPECT_EQ(call(), ETIMEDOUT);
  EXPECT_GE(std::chrono::steady_clock::now() - start, 50ms);
}

TEST_P(blocked_call, is_interrupted_by_a_signal) {
  const signal_handler handler{0};
  for (const auto limit : {0ms, 2 * patience()}) {
    limit_waits_to(limit);
    background caller{[&] { EXPECT_EQ(call(), EINTR); }};
    // As with any call, a signal that comes before the wait begins does not end it.
    if (!eventually([&] { return caller.signal(SIGUSR1), caller.has_ended(); }))
      home.lose_state();
  }
}

TEST_P(blocked_call, is_restarted_after_a_signal_with_sa_restart) {
  const signal_handler handler{SA_RESTART};
  limit_waits_to(patience());
  int error = -1;
  background caller{[&] { error = call(); }};
  for (int sent = 1; sent <= 3; ++sent) {
    caller.await_sleep();
    caller.signal(SIGUSR1);
    wait_for("the handler", [&] { return handler.calls() == sent; });
  }
  const int expected = remove_obstacle();
  caller.finish();
  EXPECT_EQ(error, expected);
}

TEST_P(blocked_call, goes_on_across_a_restart) {
  int error = -1;
  background caller{[&] { error = call(); }};
  caller.await_sleep();
  home.restart();
  // The restart is an event. A new daemon learns of congestion only when a datagram meets it.
  if (GetParam() != obstacle::no_event && GetParam() != obstacle::congestion) {
    EXPECT_FALSE(caller.has_ended());
  }
  const int expected = remove_obstacle();
  caller.finish();
  EXPECT_EQ(error, expected);
}

TEST_P(blocked_call, fails_when_the_node_loses_its_state) {
  const background caller{[&] {
    int error = call();
    while (error == 0 && GetParam() == obstacle::no_event) // The daemon is away first.
      error = call();
    EXPECT_EQ(error, ENETDOWN);
  }};
  caller.await_sleep();
  home.lose_state();
}

TEST_P(blocked_call, that_polls_for_ever_still_heeds_time_and_signals) {
  sender.set_option(SOL_RDS, RDSD_POLL_US, RDSD_POLL_FOREVER);
  limit_waits_to(5ms);
  EXPECT_EQ(call(), ETIMEDOUT);
  limit_waits_to(2 * patience());
  {
    const signal_handler handler{0};
    background caller{[&] { EXPECT_EQ(call(), EINTR); }};
    ASSERT_TRUE(eventually([&] { return caller.signal(SIGUSR1), caller.has_ended(); }));
  }
  const signal_handler handler{SA_RESTART};
  int error = -1;
  background caller{[&] { error = call(); }};
  wait_for("the handler", [&] { return caller.signal(SIGUSR1), handler.calls() >= 5; });
  const int expected = remove_obstacle();
  caller.finish();
  EXPECT_EQ(error, expected);
}

TEST_P(blocked_call, that_polls_for_ever_fails_when_the_node_loses_its_state) {
  sender.set_option(SOL_RDS, RDSD_POLL_US, RDSD_POLL_FOREVER);
  const background caller{[&] {
    int error = call();
    while (error == 0 && GetParam() == obstacle::no_event)
      error = call();
    EXPECT_EQ(error, ENETDOWN);
  }};
  home.lose_state();
}

TEST_P(blocked_call, that_polls_for_ever_fails_when_a_handler_closes_the_socket) {
  sender.set_option(SOL_RDS, RDSD_POLL_US, RDSD_POLL_FOREVER);
  limit_waits_to(2 * patience());
  const signal_handler handler{SA_RESTART, [&] { sender.close(); }};
  const auto before = cpu_time(::getpid());
  const background caller{[&] { EXPECT_EQ(call(), EBADF); }};
  wait_for("the call to poll", [&] { return cpu_time(::getpid()) - before > 20ms; });
  caller.signal(SIGUSR1);
  wait_for("the call to end", [&] { return caller.has_ended(); });
}

constexpr std::array obstacle_names{"no_datagram", "no_room", "congestion", "no_ack", "no_event"};

INSTANTIATE_TEST_SUITE_P(, blocked_call,
                         testing::Values(obstacle::no_datagram, obstacle::no_room,
                                         obstacle::congestion, obstacle::no_ack,
                                         obstacle::no_event),
                         [](const auto& instance) { return obstacle_names.at(instance.index); });

TEST_F(readiness, o_nonblock_works_like_msg_dontwait) {
  checked(::fcntl(sender.fd(), F_SETFL, O_NONBLOCK), "cannot set O_NONBLOCK");
  EXPECT_EQ(error_of(rds_recv(sender.fd(), nullptr, 0, 0)), EAGAIN);
  fill(dead);
  const auto to = dead.to_socket_address();
  EXPECT_EQ(error_of(rds_sendto(sender.fd(), "x", 1, 0, to.get(), to.length)), EAGAIN);
}

TEST_F(readiness, pollin_is_high_exactly_while_a_datagram_waits) {
  for (int round = 0; round < 500; ++round) {
    ASSERT_FALSE(polls(receiver.fd(), POLLIN, 0ms)) << "round " << round;
    deliver("");
    deliver("second");
    ASSERT_TRUE(polls(receiver.fd(), POLLIN));
    receiver.receive();
    ASSERT_EQ(rds_recv(receiver.fd(), nullptr, 0, MSG_PEEK), 0);
    ASSERT_TRUE(polls(receiver.fd(), POLLIN, 0ms));
    receiver.receive();
  }
}

TEST_F(readiness, pollout_is_low_while_the_only_destination_is_full) {
  EXPECT_TRUE(polls(client::unbound(home).fd(), POLLOUT, 0ms));
  for (int round = 0; round < 3; ++round) {
    fill(dead);
    ASSERT_FALSE(polls(sender.fd(), POLLOUT, 0ms));
    sender.cancel(dead);
    ASSERT_TRUE(polls(sender.fd(), POLLOUT));
  }
}

TEST_F(readiness, pollout_survives_one_full_destination_among_several) {
  deliver("first");
  fill(dead);
  EXPECT_TRUE(polls(sender.fd(), POLLOUT, 0ms));
  EXPECT_EQ(sender.try_send(dead, "again"), EAGAIN);
  EXPECT_FALSE(polls(sender.fd(), POLLOUT, 0ms)) << "or a loop with nothing else to send spins";
  EXPECT_EQ(sender.try_send(port, "elsewhere"), 0);
  EXPECT_TRUE(polls(sender.fd(), POLLOUT));
}

/// Sends `count` datagrams from an epoll loop, or receives them from one. A lost wake-up stalls it.
void run_epoll_loop(const client& socket, std::uint32_t events, std::size_t count,
                    const std::function<bool(std::size_t)>& try_one) {
  const unique_fd set{checked(::epoll_create1(EPOLL_CLOEXEC), "cannot make an epoll set")};
  epoll_event entry{.events = events};
  checked(::epoll_ctl(set.get(), EPOLL_CTL_ADD, socket.fd(), &entry), "cannot watch the socket");
  for (std::size_t done = 0; done < count;) {
    if (::epoll_wait(set.get(), &entry, 1, patience_ms()) != 1)
      throw std::runtime_error{"no wake-up came after datagram " + std::to_string(done)};
    // A level-triggered loop may leave work for its next turn.
    const auto goal = (events & EPOLLET) != 0 ? count : std::min(count, done + 7);
    while (done < goal && try_one(done))
      ++done;
  }
}

TEST_F(readiness, epoll_loops_lose_no_wake_up_by_level_or_by_edge) {
  constexpr std::size_t count = 100'000;
  const node peer;
  const client remote{peer};
  sender.set_option(SOL_SOCKET, SO_SNDBUF, 8192);
  for (const client* sink : {&remote, &std::as_const(receiver)}) {
    sink->set_option(SOL_SOCKET, SO_RCVBUF, 4096);
    for (const std::uint32_t trigger : {0U, std::uint32_t{EPOLLET}}) {
      const background writing{[&, to = sink->name()] {
        run_epoll_loop(sender, EPOLLOUT | trigger, count, [&](std::size_t number) {
          return sender.try_send(to, std::to_string(number)) == 0;
        });
      }};
      run_epoll_loop(*sink, EPOLLIN | trigger, count, [&](std::size_t number) {
        const auto got = sink->try_receive();
        if (got && got->payload != std::to_string(number))
          throw std::runtime_error{got->payload + " came instead of " + std::to_string(number)};
        return got.has_value();
      });
    }
  }
}

TEST_F(readiness, after_the_loss_of_its_node_received_data_stays_readable) {
  deliver("kept");
  home.lose_state();
  EXPECT_TRUE(polls(receiver.fd(), POLLHUP));
  EXPECT_EQ(receiver.receive().payload, "kept");
  EXPECT_EQ(error_of(rds_recv(receiver.fd(), nullptr, 0, MSG_DONTWAIT)), ENETDOWN);
  EXPECT_EQ(receiver.try_send(port, "x"), ENETDOWN);

  home.start();
  const client successor{home, port};
  successor.send(port, "a new daemon serves the same process");
  EXPECT_EQ(successor.flush(), 0);
}

} // namespace
} // namespace rdsd::harness
