#pragma once

#include "actors/runtime/tally.hpp"
#include "api/base/poll_gauge.hpp"
#include "api/base/unique_fd.hpp"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

namespace rdsd::rt {

using clock = std::chrono::steady_clock;

class poll_hook;

/// One thread's event loop: descriptors, timers and polled memory, and the actors that they wake.
/// Only `stop` and `post` may be called from another thread.
///
/// Callbacks run before the actors of a turn. They should only send a message, and must not destroy
/// a watch or a hook.
class loop {
public:
  virtual ~loop() = default;

  /// The time at the start of this turn.
  clock::time_point now() const { return now_; }

  /// How long to keep polling after the last work, while that pays. `busy` never sleeps.
  void set_poll_window(clock::duration window) { poll_window_ = window; }
  static constexpr clock::duration busy = clock::duration::max();

  /// Makes the calling thread the one that this loop's actors run on, or no loop's.
  void enter() { current = this; }
  static void leave() { current = nullptr; }
  bool is_current() const { return current == this; }

  /// Runs on the calling thread until `stop`.
  void run();
  void stop();
  bool is_stopped() const { return stopping_.load(std::memory_order_acquire); }
  /// Has the loop's thread call `task`, before it handles any mail that is sent afterwards.
  virtual void post(std::function<void()> task) = 0;

  /// For a thread that has entered the loop and does not `run` it. `turn` waits up to `longest` for
  /// something to do; `catch_up` does only what is known without asking the kernel. After either
  /// and `set_alarm`, the loop has nothing to do before `descriptor` polls readable.
  bool turn(clock::duration longest);
  bool catch_up();
  void set_alarm(clock::time_point at_the_latest = clock::time_point::max());
  /// Whether a signal ended the wait of the last turn.
  bool was_interrupted() const { return was_interrupted_; }
  int descriptor() const { return epoll_.get(); }

  /// While a loop is halted its actors' mail is dropped, so they end as they would in a crash.
  void set_halted(bool halted) { halted_ = halted; }
  bool is_halted() const { return halted_; }

  /// For a simulation, which never calls `run`: moves the virtual clock on, fires the timers that
  /// are due, and polls the hooks once.
  void advance_to(clock::time_point when);
  std::optional<clock::time_point> next_deadline() const;
  bool is_polling() const { return !hooks_.empty(); }
  virtual bool has_inbox() const = 0;
  virtual void take_inbox() = 0;

  /// How many its actors have handled, and how many came through the inbox.
  tally messages;
  tally messages_from_outside;

protected:
  loop();

  /// Runs a bounded number of actors. Returns whether there were any.
  virtual bool run_actors() = 0;
  virtual bool has_ready_actors() const = 0;
  /// Call it after adding to the inbox.
  void wake();

private:
  friend class watch;
  friend class timer;
  friend class poll_hook;
  using timer_queue = std::multimap<clock::time_point, class timer*>;

  bool keeps_polling(clock::time_point last_work) const;
  bool work();
  bool finish_work();
  void sleep();
  void dispatch(bool may_sleep);
  void fire_timers();
  void poll_hooks();

  static inline thread_local loop* current = nullptr;

  unique_fd epoll_;
  unique_fd wake_;
  unique_fd alarm_;
  clock::time_point alarm_at_ = clock::time_point::max();
  clock::time_point now_;
  clock::duration poll_window_{};
  poll_gauge gauge_;
  timer_queue timers_;
  std::vector<poll_hook*> hooks_;
  clock::time_point last_work_;
  /// How many waits in a row were too long for polling to have caught their end.
  unsigned long_waits_ = 0;
  bool halted_ = false;
  bool was_interrupted_ = false;
  alignas(64) std::atomic<bool> stopping_{false};
  /// Set while nobody is sure to look at the inbox without being woken.
  std::atomic<bool> is_asleep_{true};
};

/// Calls back on every turn in which a descriptor is ready. Destroy it before closing that.
class watch {
public:
  /// `events` as for epoll. Throws `std::system_error` if the kernel has no room for it.
  watch(loop& home, int fd, std::uint32_t events, std::function<void(std::uint32_t)> on_ready);
  watch(const watch&) = delete;
  watch& operator=(const watch&) = delete;
  ~watch();

  void change(std::uint32_t events);

private:
  friend class loop;

  loop& home_;
  int fd_;
  std::uint32_t events_;
  std::function<void(std::uint32_t)> on_ready_;
};

/// Calls back once, some time after `start`.
class timer {
public:
  timer(loop& home, std::function<void()> on_expiry)
      : home_(home), on_expiry_(std::move(on_expiry)) {}
  timer(const timer&) = delete;
  timer& operator=(const timer&) = delete;
  ~timer() { cancel(); }

  /// Replaces any earlier deadline.
  void start(clock::duration delay);
  void cancel();
  bool is_running() const { return running_; }

private:
  friend class loop;

  loop& home_;
  std::function<void()> on_expiry_;
  loop::timer_queue::iterator entry_;
  bool running_ = false;
};

/// Looks at memory on every turn for as long as that pays, so that its writer needs no system call.
class poll_hook {
public:
  /// `poll` returns whether it found work. `park` is called once it has found none for the loop's
  /// poll window: it asks for a wake-up by other means, looks again, and returns true if there
  /// still is none, which ends the polling.
  poll_hook(loop& home, std::function<bool()> poll, std::function<bool()> park)
      : home_(home), poll_(std::move(poll)), park_(std::move(park)) {}
  poll_hook(const poll_hook&) = delete;
  poll_hook& operator=(const poll_hook&) = delete;
  ~poll_hook() { stop(); }

  /// Starts polling, or extends it by another window.
  void start();
  void stop();

private:
  friend class loop;

  loop& home_;
  std::function<bool()> poll_;
  std::function<bool()> park_;
  clock::time_point last_work_;
  bool polling_ = false;
};

} // namespace rdsd::rt
