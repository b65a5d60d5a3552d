#pragma once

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
/// Only `stop` may be called from another thread.
///
/// Callbacks run before the actors of a turn. They should only send a message, and must not destroy
/// a watch or a hook.
class loop {
public:
  virtual ~loop() = default;

  /// The time at the start of this turn.
  clock::time_point now() const { return now_; }

  /// How long to keep polling, yielding the CPU in between, after the last work.
  void set_poll_window(clock::duration window) { poll_window_ = window; }

  /// Runs on the calling thread until `stop`.
  void run();
  void stop();

  /// While a loop is halted its actors' mail is dropped, so they end as they would in a crash.
  void set_halted(bool halted) { halted_ = halted; }
  bool is_halted() const { return halted_; }

  /// For a simulation, which never calls `run`: moves the virtual clock on, fires the timers that
  /// are due, and polls the hooks once.
  void advance_to(clock::time_point when);
  std::optional<clock::time_point> next_deadline() const;
  bool is_polling() const { return !hooks_.empty(); }

protected:
  loop();

  /// Makes the calling thread the one that this loop's actors run on.
  virtual void enter() = 0;
  /// Runs a bounded number of actors. Returns whether there were any.
  virtual bool run_actors() = 0;
  virtual bool has_ready_actors() const = 0;
  /// Called on the loop's thread after `wake`.
  virtual void woken() = 0;
  void wake();

private:
  friend class watch;
  friend class timer;
  friend class poll_hook;
  using timer_queue = std::multimap<clock::time_point, class timer*>;

  bool keeps_polling(clock::time_point last_work) const {
    return now_ - last_work < poll_window_ && gauge_.pays(now_);
  }
  int sleep_ms() const;
  void dispatch(int timeout_ms);
  void fire_timers();
  void poll_hooks();

  unique_fd epoll_;
  unique_fd wake_;
  clock::time_point now_;
  clock::duration poll_window_{};
  poll_gauge gauge_;
  timer_queue timers_;
  std::vector<poll_hook*> hooks_;
  std::atomic<bool> stopping_{false};
  bool halted_ = false;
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

/// Calls back once, some time after `start`. A sleeping loop may be up to 1 ms late.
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
