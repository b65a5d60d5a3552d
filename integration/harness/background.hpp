#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <future>

namespace rdsd::harness {

/// Runs a function on a thread of its own. The destructor waits for it, so it must end by itself.
class background {
public:
  explicit background(std::function<void()> body);
  /// What the function threw fails the test, unless `finish` has passed it on.
  ~background();
  background(const background&) = delete;
  background& operator=(const background&) = delete;

  bool has_ended() const;
  /// Waits until the thread is blocked in the kernel, and throws if it ends instead.
  void await_sleep() const;
  void signal(int number) const;
  /// Waits for the end, and throws what the function threw.
  void finish();

private:
  std::atomic<pid_t> thread_id_{0};
  std::future<void> end_;
};

} // namespace rdsd::harness
