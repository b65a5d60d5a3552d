// Claiming and borrowing, and all that can happen between the two calls.
#include "integration/sockets/socket_pair.hpp"

#include "integration/harness/verdict.hpp"

#include <poll.h>

#include <cstring>
#include <list>
#include <span>

namespace rdsd::harness {
namespace {

using zero_copy = socket_pair;

int try_claim(const client& sender, const endpoint& to, std::size_t size, int flags = 0) {
  const auto name = to.to_socket_address();
  void* data = nullptr;
  return error_of(rds_claim(sender.fd(), &data, size, flags, name.get(), name.length));
}

/// A claim with `payload` in it.
std::span<char> claim(const client& sender, const endpoint& to, std::string_view payload) {
  const auto name = to.to_socket_address();
  void* data = nullptr;
  checked(rds_claim(sender.fd(), &data, payload.size(), 0, name.get(), name.length), "rds_claim");
  return {static_cast<char*>(data), payload.copy(static_cast<char*>(data), payload.size())};
}

int commit(std::span<char> room, std::uint64_t cookie = 0, std::int64_t deadline_ms = -1) {
  return error_of(rds_commit(room.data(), room.size(), cookie, deadline_ms));
}

std::string_view borrow(const client& receiver, int flags = 0) {
  const void* data = nullptr;
  const auto size =
      checked(rds_borrow(receiver.fd(), &data, flags, nullptr, nullptr, nullptr), "rds_borrow");
  return {static_cast<const char*>(data), static_cast<std::size_t>(size)};
}

int release(std::string_view payload) {
  return error_of(rds_release(payload.data()));
}

TEST_F(zero_copy, payloads_of_any_size_cross_nodes_and_large_claims_are_page_aligned) {
  const node peer;
  const client remote{peer};
  sender.set_option(SOL_SOCKET, SO_SNDBUF, RDSD_MAX_DATAGRAM);
  for (const std::size_t size :
       {0U, 1U, 4095U, 4096U, 4097U, 65536U, unsigned{RDSD_MAX_DATAGRAM}}) {
    const auto payload = random_bytes(size, size);
    const auto room = claim(sender, remote.name(), payload);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(room.data()) % (size < 4096 ? 8 : 4096), 0U);
    ASSERT_EQ(commit(room), 0);
    const auto got = borrow(remote);
    EXPECT_TRUE(got == payload) << size;
    EXPECT_EQ(release(got), 0);
  }
  EXPECT_EQ(sender.flush(), 0);
}

TEST_F(zero_copy, a_claim_holds_nobody_up_and_takes_its_turn_when_it_is_committed) {
  const auto late = claim(sender, port, "late, and cut short");
  const auto dropped = claim(sender, port, "dropped");
  deliver("from this thread");
  background{[&] { deliver("from another"); }}.finish();
  EXPECT_EQ(rds_abandon(dropped.data()), 0);
  EXPECT_EQ(commit(late.first(4)), 0);
  deliver("end");
  EXPECT_EQ(receive_until(receiver, "end"),
            (transcript{"from this thread", "from another", "late"}));
}

TEST_F(zero_copy, a_borrowed_datagram_is_taken_unless_it_was_only_peeked_at) {
  deliver("one");
  EXPECT_EQ(release(borrow(receiver, MSG_PEEK)), 0);
  const void* data = nullptr;
  socket_address from;
  std::uint64_t sender_id = 0;
  ASSERT_EQ(rds_borrow(receiver.fd(), &data, 0, from.get(), &from.length, &sender_id), 3);
  EXPECT_EQ(endpoint::from(from.get(), from.length), sender.name());
  EXPECT_EQ(sender_id, sender.option<std::uint64_t>(SOL_RDS, RDSD_SOCKET_ID));
  EXPECT_EQ(rds_release(data), 0);
  EXPECT_EQ(error_of(rds_borrow(receiver.fd(), &data, MSG_DONTWAIT, nullptr, nullptr, nullptr)),
            EAGAIN);
}

TEST_F(zero_copy, a_commit_has_a_cookie_and_a_deadline_and_respects_a_stopped_flow) {
  sender.enable_events();
  sender.set_option(SOL_RDS, RDSD_STOP_ON_FAILURE, 1);
  const auto after_the_hole = claim(sender, dead, "x");
  const auto room = claim(sender, dead, std::string(5000, 'x'));
  EXPECT_EQ(commit(room, 7, INT64_MAX), EINVAL);
  ASSERT_EQ(commit(room, 7, 0), 0);
  const auto event = take_event(sender, RDSD_EVENT_REFUSED);
  EXPECT_EQ(std::tuple(event.cookie, event.reason), std::tuple(7U, RDSD_REASON_DEADLINE));
  EXPECT_EQ(commit(after_the_hole), EPIPE);
  sender.resume(dead);
  EXPECT_EQ(commit(after_the_hole), 0);
}

TEST_F(zero_copy, a_claim_is_admitted_as_a_send_is_and_its_commit_never_waits) {
  sender.set_option(SOL_SOCKET, SO_SNDBUF, 65536);
  EXPECT_EQ(try_claim(sender, port, 65537), EMSGSIZE);
  EXPECT_EQ(try_claim(client::unbound(home), port, 1), ENOTCONN);
  const auto early = claim(sender, dead, "x");
  fill(dead);
  EXPECT_EQ(try_claim(sender, dead, 1, MSG_DONTWAIT), EAGAIN);
  EXPECT_EQ(commit(early), 0);
  background waiter{[&] { EXPECT_EQ(try_claim(sender, dead, 1), 0); }};
  waiter.await_sleep();
  sender.cancel(dead);
}

TEST_F(zero_copy, misuse_is_an_error_that_loses_nothing) {
  deliver("borrowed");
  const auto room = claim(sender, port, "claimed");
  const auto got = borrow(receiver);
  const auto neither_ends = [&] { return commit(room) == EINVAL && release(got) == EINVAL; };
  background{[&] { EXPECT_TRUE(neither_ends()); }}.finish();
  child_process child{"child", [&] { checked(neither_ends() ? 0 : -1, "it could end one"); }};
  EXPECT_EQ(child.wait(), 0);
  EXPECT_EQ(error_of(rds_commit(room.data(), room.size() + 1, 0, -1)), EMSGSIZE);
  EXPECT_EQ(commit(room.subspan(1)), EINVAL);
  EXPECT_EQ(error_of(rds_release(room.data())), EINVAL);
  EXPECT_EQ(error_of(rds_abandon(const_cast<char*>(got.data()))), EINVAL);
  EXPECT_EQ(error_of(rds_abandon(nullptr)), EINVAL);
  EXPECT_EQ(error_of(rds_borrow(receiver.fd(), nullptr, 0, nullptr, nullptr, nullptr)), EFAULT);
  deliver("kept");
  const auto borrow_with = [&](sockaddr* from, socklen_t* length, std::uint64_t* id = nullptr) {
    const void* data = nullptr;
    return error_of(rds_borrow(receiver.fd(), &data, 0, from, length, id));
  };
  socket_address from;
  socklen_t negative = UINT32_MAX;
  ASSERT_EQ(borrow_with(from.get(), &negative), EINVAL);
  EXPECT_EQ(borrow_with(reinterpret_cast<sockaddr*>(8), &from.length), EFAULT);
  EXPECT_EQ(borrow_with(from.get(), reinterpret_cast<socklen_t*>(8)), EFAULT);
  EXPECT_EQ(borrow_with(nullptr, nullptr, reinterpret_cast<std::uint64_t*>(8)), EFAULT);
  auto* const nowhere = reinterpret_cast<const void**>(8);
  EXPECT_EQ(error_of(rds_borrow(receiver.fd(), nowhere, 0, nullptr, nullptr, nullptr)), EFAULT);
  EXPECT_EQ(receiver.receive().payload, "kept");

  EXPECT_EQ(got, "borrowed");
  EXPECT_EQ(commit(room), 0);
  EXPECT_EQ(release(got), 0);
  EXPECT_TRUE(neither_ends());
  EXPECT_EQ(receiver.receive().payload, "claimed");
}

TEST_F(zero_copy, closing_frees_the_port_and_leaves_the_bytes_valid) {
  deliver("borrowed");
  const auto got = borrow(receiver);
  const auto room = claim(receiver, sender.name(), "claimed");
  receiver.close();
  const client heir{home, port}; // It is likely to have the same number.
  room[0] = 'C';
  EXPECT_EQ(commit(room), EBADF);
  EXPECT_EQ(rds_abandon(room.data()), 0);
  EXPECT_EQ(got, "borrowed");
  EXPECT_EQ(release(got), 0);
}

TEST_F(zero_copy, both_outlast_a_restart_and_the_traffic_after_it) {
  deliver("borrowed");
  const auto got = borrow(receiver);
  const auto room = claim(sender, port, "claimed");
  home.restart();
  for (int i = 0; i < 100; ++i) {
    deliver(std::string(3000, 'x'));
    receiver.receive();
  }
  EXPECT_EQ(got, "borrowed");
  EXPECT_EQ(release(got), 0);
  EXPECT_EQ(commit(room), 0);
  EXPECT_EQ(receiver.receive().payload, "claimed");
}

TEST_F(zero_copy, a_holder_at_the_limit_stops_no_plain_call_and_its_death_frees_all) {
  for (int i = 0; i <= RDSD_MAX_HELD; ++i)
    sender.send(port, std::to_string(i));
  child_process holder{"holder", [&] {
                         for (int i = 0; i < RDSD_MAX_HELD; ++i) {
                           claim(sender, port, "never sent");
                           borrow(receiver);
                         }
                         checked(::raise(SIGSTOP), "cannot stop");
                       }};
  holder.await_pause();
  const void* data = nullptr;
  EXPECT_EQ(try_claim(sender, port, 1), ETOOMANYREFS);
  EXPECT_EQ(error_of(rds_borrow(receiver.fd(), &data, 0, nullptr, nullptr, nullptr)), ETOOMANYREFS);
  deliver("plain");
  EXPECT_EQ(receiver.receive().payload, std::to_string(RDSD_MAX_HELD));

  holder.end_with(SIGKILL);
  EXPECT_EQ(commit(claim(sender, port, "end")), 0);
  const auto got = borrow(receiver);
  EXPECT_EQ(got, "plain");
  EXPECT_EQ(release(got), 0);
  EXPECT_EQ(receiver.receive().payload, "end");
}

TEST_F(zero_copy, a_thread_has_a_limit_of_its_own_and_its_end_frees_all) {
  std::list<client> sockets;
  background{[&] {
    for (int i = 0; i < 1024; ++i)
      ASSERT_EQ(
          try_claim(i % RDSD_MAX_HELD == 0 ? sockets.emplace_back(home) : sockets.back(), port, 1),
          0);
    EXPECT_EQ(try_claim(sender, port, 1), ETOOMANYREFS);
  }}.finish();
  background{[&] {
    EXPECT_TRUE(eventually([&] { return try_claim(sockets.front(), port, 1) == 0; }));
  }}.finish();
}

TEST_F(zero_copy, senders_killed_at_any_moment_leave_only_whole_datagrams) {
  sender.set_option(SOL_SOCKET, SO_SNDBUF, 65536);
  receiver.set_option(SOL_SOCKET, SO_RCVBUF, 65536);
  const auto payload_of = [](std::size_t size) { return random_bytes(size, size); };
  std::uint64_t received = 0;
  const auto is_end = [&] {
    const auto got = borrow(receiver);
    const bool end = got == "end";
    EXPECT_TRUE(end || got == payload_of(got.size()));
    ++received;
    return release(got) == 0 && end;
  };
  for (std::size_t round = 0; round < 40; ++round) {
    const auto write = [&] {
      for (std::size_t i = round;; ++i) {
        const auto first = claim(sender, port, payload_of(i * 997 % 6000));
        sender.send(port, payload_of(i % 100));
        commit(first);
      }
    };
    child_process one{"writer", write};
    child_process other{"writer", write};
    for (std::size_t i = 0; i < 20 + round * 3; ++i)
      is_end();
    one.end_with(SIGKILL);
    other.end_with(SIGKILL);
  }
  background last{[&] { sender.send(port, "end"); }};
  while (!is_end()) {
  }
  last.finish();
  EXPECT_EQ(sender.flush(), 0);
  EXPECT_EQ(sender.backlog().acknowledged, received);
}

} // namespace
} // namespace rdsd::harness
