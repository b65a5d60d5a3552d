#include "actors/runtime/log.hpp"
#include "actors/runtime/spawn.hpp"
#include "actors/runtime/system.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <thread>

namespace rdsd::rt {
namespace {

using namespace std::chrono_literals;

struct ball {
  actor_of<ball> back;
  /// It moves along, and so cannot have been copied.
  std::unique_ptr<int> hits_left;
};
struct explode {};
struct farewell {
  std::string text;
};

/// Returns balls, and stops `main` with the last.
struct player {
  using handle = actor_of<ball, explode>;
  static constexpr std::string_view kind = "player";

  player(self<handle> me, loop& first, std::thread::id& seen, envelope<farewell> will)
      : myself(me), main(first), thread(seen), last_words(std::move(will)) {
    thread = std::this_thread::get_id();
  }

  void on(ball& message) {
    EXPECT_EQ(std::this_thread::get_id(), thread);
    if (--*message.hits_left == 0)
      main.stop();
    else
      tell(message.back, ball{myself.handle(), std::move(message.hits_left)});
  }

  void on(explode& /*message*/) { throw std::runtime_error{"as asked"}; }

  self<handle> myself;
  loop& main;
  std::thread::id& thread;
  envelope<farewell> last_words;
};

struct mourner {
  using handle = actor_of<farewell>;
  static constexpr std::string_view kind = "mourner";

  mourner(self<handle> me, std::string& text) : home(me.home()), heard(text) {}

  void on(farewell& message) {
    heard = message.text;
    home.stop();
  }

  loop& home;
  std::string& heard;
};

TEST(runtime, actors_stay_on_their_own_loops_threads) {
  std::array<std::thread::id, 2> threads;
  system loops{2};
  const auto on_loop = [&](std::size_t index) {
    return spawn<player>(loops.at(index), std::ref(loops.at(0)), std::ref(threads.at(index)),
                         envelope<farewell>{});
  };
  tell(on_loop(0), ball{on_loop(1), std::make_unique<int>(5000)});
  loops.run();
  EXPECT_EQ(threads[0], std::this_thread::get_id());
  EXPECT_NE(threads[1], threads[0]);
}

TEST(runtime, a_failing_actor_ends_alone_and_its_envelopes_are_sent) {
  log::set_level(log::level::off);
  std::string heard;
  std::thread::id thread;
  system loops{2};
  const auto listener = spawn<mourner>(loops.at(0), std::ref(heard));
  tell(spawn<player>(loops.at(1), std::ref(loops.at(0)), std::ref(thread),
                     envelope<farewell>{listener, {"gone"}}),
       explode{});
  loops.run();
  EXPECT_EQ(heard, "gone");
  EXPECT_EQ(loops.count("mourner"), 1U);
}

TEST(runtime, starts_no_thread_of_its_own) {
  const auto threads = [] {
    return std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {});
  };
  const auto before = threads();
  const system loops;
  EXPECT_LE(threads(), before);
}

TEST(runtime, timers_fire_in_order_unless_cancelled) {
  system loops;
  auto& home = loops.at();
  std::string order;
  timer late{home, [&] { order += "late"; }};
  timer early{home, [&] { order += "early "; }};
  timer never{home, [&] { order += "never "; }};
  late.start(1ms);
  late.start(3ms);
  early.start(2ms);
  never.start(1ms);
  never.cancel();
  home.advance_to(home.now() + 3ms);
  EXPECT_EQ(order, "early late");
}

TEST(log, keeps_a_line_one_line) {
  EXPECT_EQ(log::as_one_line("a\nb\x1b[0m"), "a\\x0ab\\x1b[0m");
}

} // namespace
} // namespace rdsd::rt
