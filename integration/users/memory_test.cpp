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
  EXPECT_GT(limits.at("destinations"), 1000);
}

} // namespace
} // namespace rdsd::harness
