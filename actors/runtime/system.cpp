#include "actors/runtime/system.hpp"

#include "actors/runtime/log.hpp"
#include "actors/runtime/spawn.hpp"

#include <caf/actor_system_config.hpp>
#include <caf/detail/simple_actor_clock.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>

#include <thread>

namespace rdsd::rt {
namespace {

/// CAF writes its complaints to a printer actor without checking that there is one.
class complaint_printer final : public caf::event_based_actor {
public:
  using event_based_actor::event_based_actor;

  caf::behavior make_behavior() override {
    set_default_handler(caf::drop);
    return {[](caf::add_atom, caf::actor_id, std::string& text) { log::error("CAF: {}", text); }};
  }
};

/// Takes the place of CAF's scheduler, and so of its worker, clock and printer threads.
class coordinator final : public caf::scheduler::abstract_coordinator {
public:
  coordinator(caf::actor_system& owner, std::size_t loop_count) : abstract_coordinator(owner) {
    while (loops.size() < loop_count)
      loops.emplace_back(owner);
  }

  void start() override {
    system().await_actors_before_shutdown(false);
    caf::actor_config config{&loops.front()};
    utility_actors_[printer_id] = system().spawn_class<complaint_printer, caf::hidden>(config);
  }

  void stop() override {
    caf::anon_send_exit(utility_actors_[printer_id], caf::exit_reason::kill);
    end_actors();
  }

  /// Only CAF's own actors come this way.
  void enqueue(caf::resumable* job) override { loops.front().exec_later(job); }

  /// Nothing fires this clock. Our actors use `timer`, which can be cancelled.
  caf::actor_clock& clock() noexcept override { return clock_; }

  void end_actors() { end_actors(0, loops.size()); }

  void end_actors(std::size_t first, std::size_t count) {
    // An ending actor may send mail to a loop that was already quiet, so two rounds must be.
    for (int quiet_rounds = 0; quiet_rounds < 2;) {
      bool busy = false;
      for (auto index = first; index < first + count; ++index)
        busy = loops[index].wind_down() || busy;
      quiet_rounds = busy ? 0 : quiet_rounds + 1;
    }
  }

  std::deque<actor_loop> loops;

private:
  caf::detail::simple_actor_clock clock_;
};

} // namespace

struct system::parts {
  explicit parts(std::size_t loop_count) : actors(configured(config, loop_count)) {}

  /// The configuration is never parsed: that would read a file from the working directory.
  static caf::actor_system_config& configured(caf::actor_system_config& config, std::size_t count) {
    config.module_factories.emplace_back(
        [count](caf::actor_system& owner) { return new coordinator{owner, count}; });
    return config;
  }

  coordinator& scheduler() { return static_cast<coordinator&>(actors.scheduler()); }
  actor_loop& entered() { return scheduler().loops.at(entered_index); }

  caf::actor_system_config config;
  caf::actor_system actors;
  std::size_t entered_index = 0;
};

system::system(std::size_t loop_count) : parts_(std::make_unique<parts>(loop_count)) {
  parts_->entered().enter();
}

system::~system() {
  end_actors();
  loop::leave();
}

loop& system::at(std::size_t index) {
  return parts_->scheduler().loops.at(index);
}

void system::run(const std::function<void(std::size_t)>& prepare) {
  auto& loops = parts_->scheduler().loops;
  loops.front().enter();
  loops.front().take_inbox();
  for (auto left = loops.front().ready_count(); left > 0; --left)
    loops.front().run_one(0);
  std::vector<std::jthread> threads;
  for (std::size_t i = 1; i < loops.size(); ++i)
    threads.emplace_back([&each = loops[i], &prepare, i](const std::stop_token& token) {
      const std::stop_callback on_stop{token, [&each] { each.stop(); }};
      prepare(i);
      each.run();
    });
  prepare(0);
  loops.front().run();
}

void system::end_actors() {
  parts_->scheduler().end_actors();
  parts_->entered().enter();
}

void system::enter(std::size_t index) {
  parts_->entered_index = index;
  parts_->entered().enter();
}

void system::kill_all(std::size_t count) {
  parts_->scheduler().end_actors(parts_->entered_index, count);
  parts_->entered().enter();
}

std::size_t system::ready_count() const {
  return parts_->entered().ready_count();
}

void system::step(std::size_t index) {
  parts_->entered().run_one(index);
}

std::size_t system::count(std::string_view kind) const {
  return parts_->entered().count(kind);
}

void system::kill(std::string_view kind, std::size_t index) {
  parts_->entered().kill(kind, index);
}

caf::actor_control_block* detail::control_block_of(caf::scheduled_actor& actor) {
  return actor.ctrl();
}

void detail::quit(caf::scheduled_actor& actor) {
  actor.quit();
}

caf::error detail::report_failure(std::string_view kind, const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::exception& error) {
    log::error("a {} actor failed: {}", kind, error.what());
  } catch (...) {
    log::error("a {} actor failed", kind);
  }
  return caf::sec::runtime_error;
}

} // namespace rdsd::rt
