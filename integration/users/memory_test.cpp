// What a user's sockets hold is measured, limited, and given back.
#include "integration/users/users.hpp"

#include <poll.h>
#include <sys/resource.h>

#include <cstring>
#include <list>

namespace rdsd::harness {
namespace {

using user_memory = as_root;
constexpr std::size_t mib = 1U << 20;

client with_large_buffers(client socket) {
  for (const int option : {SO_SNDBUF, SO_RCVBUF})
    socket.set_option(SOL_SOCKET, option, RDSD_MAX_BUFFER);
  return socket;
}

TEST_F(user_memory, at_the_limit_a_receiver_pushes_back_and_loses_nothing) {
  const shared_node home{{"--user-memory", "8"}};
  const node far;
  const auto sender = with_large_buffers(client{far});
  const auto hers = with_large_buffers(home.open_as(alice));
  const auto small = home.open_as(alice);
  const auto his = with_large_buffers(home.open_as(bob));
  constexpr std::size_t count = 192;
  const auto payload = [](std::size_t number) {
    return std::string(mib / 8, static_cast<char>(number));
  };
  home.process().pause();
  for (std::size_t i = 0; i < count; ++i)
    sender.send(hers.name(), payload(i));
  home.process().resume();
  wait_for("her port to congest", [&] { return sender.backlog(hers.name()).congested != 0; });
  EXPECT_GT(home.held_by(alice, "memory_bytes"), 7 * mib);
  EXPECT_LT(home.held_by(alice, "memory_bytes"), 9 * mib);
  EXPECT_LT(memory_bytes(home.process().pid(), "RssShmem"), 10 * mib);

  exchange(sender, small);
  sender.send(his.name(), std::string(4 * mib, 'x'));
  EXPECT_EQ(his.receive().payload.size(), 4 * mib);
  for (std::size_t i = 0; i < count; ++i)
    ASSERT_TRUE(hers.receive().payload == payload(i));
  EXPECT_EQ(sender.flush(), 0);
}

TEST_F(user_memory, what_was_read_is_given_back_but_not_what_is_borrowed) {
  const shared_node home{{"--user-memory", "8"}};
  const node far;
  const auto sender = with_large_buffers(client{far});
  const auto hers = with_large_buffers(home.open_as(alice));
  const auto lent = random_bytes(1, 100'000);
  sender.send(hers.name(), lent);
  // A datagram that is larger than the limit still gets through to a socket with nothing unread.
  const auto large = random_bytes(2, RDSD_MAX_DATAGRAM);
  sender.send(hers.name(), large);
  const void* borrowed = nullptr;
  ASSERT_EQ(rds_borrow(hers.fd(), &borrowed, 0, nullptr, nullptr, nullptr), std::ssize(lent));
  ASSERT_EQ(sender.flush(), 0);
  EXPECT_TRUE(says(home.refusal_for(alice), EDQUOT,
                   "user 61001 is at its limit of 8 MiB of memory (rdsd --user-memory)"));
  EXPECT_EQ(home.refusal_for(bob).code, 0);

  EXPECT_TRUE(hers.receive().payload == large);
  EXPECT_TRUE(eventually([&] { return home.held_by(alice, "memory_bytes") < mib; }));
  EXPECT_EQ(std::memcmp(borrowed, lent.data(), lent.size()), 0);
  rds_release(borrowed);
  EXPECT_EQ(home.refusal_for(alice).code, 0);
  sender.send(hers.name(), "afterwards");
  const auto [text, from] = hers.receive();
  EXPECT_EQ(text, "afterwards");
  EXPECT_EQ(from, sender.name());
}

TEST_F(user_memory, at_the_limit_sends_take_no_more_and_lingering_sockets_count) {
  shared_node home{{"--user-memory", "8"}};
  const auto hers = with_large_buffers(home.open_as(alice));
  const auto his = with_large_buffers(home.open_as(bob));
  const auto shared = home.channel_of(hers);
  node late{{.started = false}};
  with_large_buffers(home.open_as(alice)).send(late.at(4000), std::string(9 * mib, 'x'));
  for (int life = 0; life < 2; ++life) {
    home.restart();
    wait_for("her socket to be held back", [&] {
      return home.held_by(alice, "memory_bytes") > 9 * mib && shared->state().send.held_back != 0;
    });
    EXPECT_TRUE(says(failure_of(hers.try_send(his.name(), std::string(mib, 'x'))), EDQUOT,
                     "--user-memory"));
    exchange(hers, his);
  }
  late.start(); // It refuses what lingers, which ends that socket.
  EXPECT_TRUE(eventually([&] { return hers.try_send(his.name(), std::string(mib, 'x')) == 0; }));
  EXPECT_EQ(his.receive().payload.size(), mib);
}

TEST_F(user_memory, a_client_that_fills_its_channel_regardless_loses_the_socket) {
  const shared_node home{{"--user-memory", "1"}};
  const auto modest = home.open_as(alice);
  const auto greedy = home.open_as(alice);
  const auto shared = home.channel_of(greedy);
  const auto fill = [&](channel::area area, std::size_t bytes) {
    std::memset(area.at(mib), 1, bytes);
    greedy.set_option(SOL_SOCKET, SO_RCVBUF, 65536);
  };
  fill(shared->receive_area(), 16 * mib);
  wait_for("the socket to be held back", [&] { return shared->state().send.held_back != 0; });
  fill(shared->send_area(), 250 * mib);
  EXPECT_TRUE(polls(greedy.fd(), POLLHUP));
  EXPECT_EQ(home.counter("sockets_over_limit"), 1U);
  exchange(modest, modest);
}

TEST_F(user_memory, what_was_acknowledged_is_given_back_before_the_limit) {
  const shared_node home{{"--user-memory", "16"}};
  const auto his = home.open_as(bob);
  std::list<client> hers;
  const auto payload = random_bytes(1, 2 * mib);
  const auto send_from = [&](const client& socket) {
    wait_for("room below three quarters",
             [&] { return home.held_by(alice, "memory_bytes") < 12 * mib; });
    socket.send(his.name(), payload);
    EXPECT_TRUE(his.receive().payload == payload);
    EXPECT_EQ(socket.flush(), 0);
  };
  while (hers.size() < 10)
    send_from(hers.emplace_back(home.open_as(alice)));
  send_from(hers.front());
}

TEST_F(user_memory, a_socket_is_refused_only_after_what_was_read_has_been_given_back) {
  const shared_node home{{"--user-memory", "8"}};
  const auto his = with_large_buffers(home.open_as(bob));
  const auto hers = with_large_buffers(home.open_as(alice));
  his.send(hers.name(), std::string(9 * mib, 'x'));
  ASSERT_EQ(his.flush(), 0);
  EXPECT_EQ(home.refusal_for(alice).code, EDQUOT);
  hers.receive();
  EXPECT_EQ(home.refusal_for(alice).code, 0);
}

TEST_F(user_memory, a_user_at_the_limit_lets_the_daemon_sleep_until_it_reads) {
  const shared_node home{{"--user-memory", "8"}};
  const auto his = with_large_buffers(home.open_as(bob));
  const auto hers = with_large_buffers(home.open_as(alice));
  const auto idle = home.open_as(alice);
  const auto shared = home.channel_of(idle);
  his.send(hers.name(), std::string(9 * mib, 'x'));
  wait_for("her sockets to be held back", [&] { return shared->state().send.held_back != 0; });
  const auto sleeps = [&] {
    const auto status = read_file("/proc/" + std::to_string(home.process().pid()) + "/status");
    return std::stoul(status.substr(status.find("\nvoluntary_ctxt_switches:") + 25));
  };
  wait_for("a second without a wake-up", [&] {
    const auto before = sleeps();
    return !eventually([&] { return sleeps() != before; }, std::chrono::seconds{1});
  });
  hers.receive();
  EXPECT_TRUE(eventually([&] { return shared->state().send.held_back == 0; }));
}

TEST_F(user_memory, a_channel_that_is_filled_in_one_go_and_in_silence_is_lost_too) {
  const shared_node home{{"--user-memory", "1"}};
  const auto modest = home.open_as(alice);
  const auto greedy = home.open_as(alice);
  const auto shared = home.channel_of(greedy);
  wait_for("the daemon to stop polling", [&] { return shared->state().doorbell != 0; });
  home.process().pause();
  std::memset(shared->send_area().at(mib), 1, 130 * mib);
  std::memset(shared->receive_area().at(mib), 1, 130 * mib);
  home.process().resume();
  modest.send(modest.name(), std::string(mib, 'x')); // This brings on a review.
  EXPECT_TRUE(polls(greedy.fd(), POLLHUP));
  EXPECT_EQ(modest.receive().payload.size(), mib);
}

TEST_F(user_memory, a_closed_socket_keeps_only_what_lingers_and_what_is_borrowed) {
  shared_node home;
  node late{{.started = false}};
  auto hers = home.open_as(alice);
  const auto shared = home.channel_of(hers);
  const auto lent = random_bytes(1, 100'000);
  for (int i = 0; i < 2; ++i)
    hers.send(hers.name(), lent);
  ASSERT_EQ(hers.flush(), 0);
  const void* borrowed = nullptr;
  ASSERT_EQ(rds_borrow(hers.fd(), &borrowed, 0, nullptr, nullptr, nullptr), std::ssize(lent));
  const auto payload = [](std::size_t number) { return random_bytes(number, number * 300); };
  for (std::size_t i = 0; i < 80; ++i)
    hers.send(late.at(4000), payload(i));
  for (const auto area : {shared->send_area(), shared->receive_area()})
    std::memset(area.at(8 * mib), 1, 16 * mib);
  hers.close();
  wait_for("the socket to linger", [&] {
    const auto held = home.held_by(alice, "memory_bytes");
    return held > mib / 2 && held < 2 * mib && *shared->send_area().at(8 * mib) == std::byte{};
  });
  EXPECT_EQ(std::memcmp(borrowed, lent.data(), lent.size()), 0);
  rds_release(borrowed);

  home.kill();
  late.start();
  const client receiver{late, 4000};
  home.start();
  for (std::size_t i = 0; i < 80; ++i)
    ASSERT_TRUE(receiver.receive().payload == payload(i));
}

TEST_F(user_memory, a_client_of_the_library_keeps_its_socket_however_far_past_the_limit) {
  shared_node home{{"--user-memory", "1024"}};
  const auto his = with_large_buffers(home.open_as(bob));
  std::list<client> hers;
  std::vector<void*> claims;
  const auto to = his.name().to_socket_address();
  constexpr std::size_t size = 15 * mib;
  while (hers.size() < 5) {
    const int fd = hers.emplace_back(with_large_buffers(home.open_as(alice))).fd();
    for (int i = 0; i < 4; ++i)
      ASSERT_EQ(rds_claim(fd, &claims.emplace_back(), size, 0, to.get(), to.length), 0);
  }
  for (void* each : std::span{claims}.first(18))
    std::memset(each, 1, size);
  home.options().flags.at(1) = "1";
  home.restart();
  const auto shared = home.channel_of(hers.back());
  wait_for("her socket to be held back", [&] { return shared->state().send.held_back != 0; });
  for (void* each : std::span{claims}.last(2))
    std::memset(each, 1, size);
  ASSERT_EQ(rds_commit(claims.back(), 100, 0, -1), 0);
  claims.pop_back();
  EXPECT_TRUE(eventually([&] { return home.held_by(alice, "memory_bytes") > 20 * size; }));
  EXPECT_EQ(home.counter("sockets_over_limit"), 0U);
  exchange(hers.back(), hers.front());
  for (void* each : claims)
    rds_abandon(each);
}

TEST_F(user_memory, an_idle_socket_costs_32_kib_at_most_and_the_defaults_allow_ten_thousand) {
  // A tenth of 10,000 sockets under a limit of 20,000 descriptors.
  constexpr std::size_t count = 1000;
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  if (descriptors.rlim_max < 2 * count || ::setrlimit(RLIMIT_NOFILE, &descriptors) != 0)
    GTEST_SKIP() << "the limit on descriptors is too low";
  shared_node home{{}, {.descriptor_limit = 2 * count}};
  exchange(client{home}, client{home});
  const auto before = memory_bytes(home.process().pid(), "VmRSS");
  const auto expect_cheap = [&](const char* when) {
    const auto each = (memory_bytes(home.process().pid(), "VmRSS") - before) / count;
    EXPECT_TRUE(is_sanitized || each <= 32U << 10) << each << " bytes each, " << when;
  };
  std::list<client> idle;
  as(alice, [&] {
    while (idle.size() < count)
      idle.emplace_back(home);
  });
  expect_cheap("once bound");
  for (const auto& each : idle)
    exchange(each, each);
  expect_cheap("after a datagram each way");
  home.restart();
  exchange(home.open_as(bob), idle.back());
  expect_cheap("after a restart");

  const auto limits = home.status().at("node").at("user_limits");
  EXPECT_GT(limits.at("sockets"), 10 * count);
  EXPECT_GT(limits.at("memory_bytes"), 10 * home.held_by(alice, "memory_bytes") + 256 * mib);
  EXPECT_GT(limits.at("destinations"), count / 10);
}

} // namespace
} // namespace rdsd::harness
