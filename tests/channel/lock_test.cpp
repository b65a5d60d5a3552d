// The two ways of holding a direction's lock are one lock.
#include "api/channel/client/quick_lock.hpp"
#include "tests/channel/rig.hpp"

#include <sys/wait.h>

#include <csignal>
#include <thread>

namespace rdsd::test {
namespace {

using namespace channel;

void nothing_to_repair() {
  ADD_FAILURE() << "nobody has died";
}

TEST(quick_guard, excludes_and_wakes_holders_of_either_kind) {
  constexpr std::uint64_t rounds = 100'000;
  channel_rig rig;
  std::uint64_t total = 0;
  const auto count = [&]<class Guard>(std::type_identity<Guard> /*kind*/) {
    for (std::uint64_t i = 0; i < rounds; ++i) {
      const Guard guard{rig.state.send.lock, nothing_to_repair};
      const auto before = total;
      if (i % 4096 == 0)
        std::this_thread::yield();
      total = before + 1;
    }
  };
  {
    const std::array threads{std::jthread{count, std::type_identity<quick_guard>{}},
                             std::jthread{count, std::type_identity<quick_guard>{}},
                             std::jthread{count, std::type_identity<robust_guard>{}}};
  }
  EXPECT_EQ(total, 3 * rounds);
}

TEST(quick_guard, whose_forked_holder_is_killed_is_repaired_by_the_next) {
  channel_rig rig;
  const auto warm_up = [&] { const quick_guard guard{rig.state.receive.lock, nothing_to_repair}; };
  warm_up();
  const pid_t child = fork();
  ASSERT_GE(child, 0); // Killing -1 would reach every process.
  if (child == 0) {
    warm_up();
    const quick_guard guard{rig.state.send.lock, nothing_to_repair};
    // As a signal handler might.
    warm_up();
    static_cast<void>(robust_guard{rig.state.receive.lock, nothing_to_repair});
    static_cast<void>(raise(SIGSTOP));
    _exit(1);
  }
  waitpid(child, nullptr, WUNTRACED);
  EXPECT_EQ(pthread_mutex_trylock(&rig.state.send.lock.mutex), EBUSY);
  int repairs = 0;
  std::jthread next{[&] {
    for (int i = 0; i < 3; ++i)
      const quick_guard guard{rig.state.send.lock, [&repairs] { ++repairs; }};
  }};
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  next.join();
  EXPECT_EQ(repairs, 1);
}

} // namespace
} // namespace rdsd::test
