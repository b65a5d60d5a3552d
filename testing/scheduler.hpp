#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

namespace rdsd::sim {

class stage;

/// Lets threads wait on a stage's clock. The thread that makes it is the *director*, whose waits
/// run the stage and give the programs their turns. Of these *members*, one runs at a time. Any
/// other thread may call only `wait` and `end_of_patience`.
class scheduler {
public:
  using duration = std::chrono::microseconds;
  using time_point = std::chrono::steady_clock::time_point;
  using condition = std::function<bool()>;

  explicit scheduler(stage& nodes) : stage_(nodes) {}

  /// The one that the calling thread is a member of, if any.
  static scheduler* of_this_thread();
  /// The director calls these. `end` kills the programs.
  void begin();
  void end();
  bool is_director() const;

  time_point now() const;
  /// Returns 0, ETIMEDOUT, EDEADLK, or ENETDOWN once the stage has ended. In a program that is
  /// killed meanwhile, it throws. A program's condition is called on the director's thread.
  int wait(const condition& is_done, time_point until);
  time_point end_of_patience() const;
  void set_patience(duration limit) { patience_ = limit; }

  std::uint64_t spawn(std::size_t node, std::function<void()> body);
  bool has_spawned(std::uint64_t id) const { return id != 0 && id <= spawned_; }
  bool is_running(std::uint64_t id) const { return programs_.contains(id); }
  void kill(std::uint64_t id);
  void kill_all_on(std::size_t node);
  /// Whether a program that is not paused has come to the end of its wait.
  bool has_ready_program();
  /// The first exception that has ended a program since the last call.
  std::exception_ptr take_failure() { return std::exchange(failure_, {}); }
  bool has_failure() const { return failure_ != nullptr; }

private:
  struct program {
    std::size_t node = 0;
    std::thread thread;
    std::condition_variable has_turn;
    /// These two are of the wait that it is in.
    const condition* is_done = nullptr;
    time_point until;
    /// Set once that is over, with what it returns.
    std::optional<time_point> goes_on_at;
    int verdict = 0;
    bool is_killed = false;
    bool is_unwinding = false;
    bool has_ended = false;
  };

  int direct(const condition& is_done, time_point until);
  int wait_as_program(program& self, const condition& is_done, time_point until);
  int wait_as_bystander(const condition& is_done, time_point until);
  void run_body(program& self, std::function<void()> body);

  bool is_paused(const program& which) const;
  duration time_to_wake();
  /// Ends the waits that are over, and returns when the next program may go on.
  time_point review_waits();
  /// Returns false if no program is due.
  bool give_turn();
  void run_killed();
  void run(std::uint64_t id);
  void pass_turn(program* to);
  void await_turn(program* self);

  static inline thread_local program* this_program = nullptr;

  stage& stage_;
  duration patience_ = std::chrono::minutes{10};
  std::map<std::uint64_t, program> programs_;
  std::uint64_t spawned_ = 0;
  std::exception_ptr failure_;

  std::mutex turn_mutex_;
  /// Null while it is the director's.
  std::atomic<program*> turn_ = nullptr;
  std::condition_variable director_has_turn_;
};

} // namespace rdsd::sim
