// A daemon that runs out of descriptors or memory refuses new work and keeps the old.
#include "integration/faults/bystanders.hpp"
#include "integration/harness/key_file.hpp"
#include "integration/users/users.hpp"

#include <sys/resource.h>

#include <list>

namespace rdsd::harness {
namespace {

using shortage = as_root;

/// Sets the soft limit of the daemon, and returns what that was.
rlim_t limit_daemon(const node& home, decltype(RLIMIT_DATA) which, rlim_t most) {
  rlimit limit{};
  checked(::prlimit(home.process().pid(), which, nullptr, &limit), "cannot read a limit");
  const auto before = std::exchange(limit.rlim_cur, most);
  checked(::prlimit(home.process().pid(), which, &limit, nullptr), "cannot set a limit");
  return before;
}

TEST_F(shortage, of_descriptors_refuses_sockets_and_then_connections) {
  const shared_node home{{}, {.descriptor_limit = 128}};
  bystanders others{home};
  std::list<client> sockets;
  EXPECT_THROW(for (uid_t user = alice; sockets.size() < 128; ++user)
                   sockets.push_back(home.open_as(user)),
               std::runtime_error);
  EXPECT_TRUE(says(home.refusal_for(bob), EMFILE, "its limit of 128 descriptors"));
  EXPECT_TRUE(eventually([&] { return home.status().at("first_errors").contains("pool_low"); }));
  others.check();

  const control::request question{.what = control::verb::source_for, .address = home.address()};
  std::list<control::daemon_connection> idle;
  const auto connect_until_refused = [&](uid_t user) {
    failure why;
    while (why.code == 0 && idle.size() < 64)
      why = failure_of(idle.emplace_back(home.connect_as(user)).ask(question));
    return why;
  };
  EXPECT_TRUE(says(connect_until_refused(bob), EMFILE, "cannot connect"));
  EXPECT_GT(home.counter("refusals_shortage"), 0U); // Root still gets in.
  // UBSan needs a pipe to check an object's type, and without one reports a fault.
  EXPECT_TRUE(is_sanitized || says(connect_until_refused(0), EMFILE, "cannot connect"));
  others.check();
  exchange(sockets.front(), sockets.back());

  idle.clear();
  sockets.clear();
  EXPECT_TRUE(eventually([&] { return home.refusal_for(bob).code == 0; }));
}

TEST_F(shortage, of_descriptors_does_not_keep_channels_from_a_new_keeper_or_daemon) {
  shared_node home{{}, {.descriptor_limit = 128}};
  std::list<client> sockets;
  while (sockets.size() < 70) // There are not two descriptors for each.
    sockets.push_back(home.open_as(sockets.size() % 2 == 0 ? alice : bob));
  const auto keepers = home.keepers();
  for (const pid_t each : keepers)
    kill_and_await(each);
  wait_for("new keepers", [&] {
    const auto now = home.keepers();
    return now.size() == keepers.size() && std::ranges::find_first_of(now, keepers) == now.end();
  });
  home.restart();
  for (const auto& each : sockets) {
    exchange(each, sockets.front());
    EXPECT_EQ(home.channel_of(each)->state().bound.load(), each.name());
  }
}

TEST_F(shortage,
       of_descriptors_lets_a_new_daemon_take_over_as_many_sockets_as_the_last_could_open) {
  shared_node home{{}, {.descriptor_limit = 512}};
  std::list<client> sockets;
  EXPECT_THROW(for (uid_t user = alice; sockets.size() < 512; ++user)
                   sockets.push_back(home.open_as(user)),
               std::runtime_error);
  ASSERT_GT(sockets.size(), 400U);
  home.restart();
  for (const auto& each : sockets)
    exchange(each, sockets.front());
}

TEST_F(shortage, of_heap_refuses_sockets_and_peers) {
  if (is_sanitized)
    GTEST_SKIP() << "a sanitizer's allocator ends the process when it runs out";
  const key_file keys;
  const shared_node home{keys.flags()};
  bystanders others{home, nullptr, keys.flags()};
  const node unknown{{.flags = keys.flags()}};
  const client newcomer{unknown};
  const auto hers = home.open_as(alice);
  const auto usual = limit_daemon(home, RLIMIT_DATA, memory_bytes(home.process().pid(), "VmData"));
  std::list<client> sockets;
  failure why;
  try {
    while (sockets.size() < 900)
      sockets.emplace_back(home);
  } catch (const std::runtime_error& refusal) {
    why = {ENOMEM, refusal.what()};
  }
  EXPECT_TRUE(says(why, ENOMEM, "the daemon is short of memory"));
  EXPECT_TRUE(says(home.refusal_for(bob), ENOMEM, "short of memory"));
  hers.send(newcomer.name(), "new work");
  EXPECT_EQ(hers.flush(), ENOSPC);
  others.check();
  for (const auto& each : sockets)
    exchange(hers, each);

  limit_daemon(home, RLIMIT_DATA, usual);
  exchange(home.open_as(bob), newcomer);
  EXPECT_EQ(home.counter("actor_failures"), 0U);
}

TEST_F(shortage, of_address_space_refuses_sockets) {
  if (is_sanitized)
    GTEST_SKIP() << "a sanitizer's allocator ends the process when it runs out";
  const shared_node home;
  bystanders others{home};
  const auto usual =
      limit_daemon(home, RLIMIT_AS, memory_bytes(home.process().pid(), "VmSize") + (256U << 20));
  EXPECT_TRUE(says(home.refusal_for(alice), ENOMEM, "cannot map a channel"));
  others.check();
  limit_daemon(home, RLIMIT_AS, usual);
  EXPECT_EQ(home.refusal_for(alice).code, 0);
}

} // namespace
} // namespace rdsd::harness
