#pragma once

#include "api/base/unique_fd.hpp"
#include "integration/harness/environment.hpp"
#include "integration/harness/wait.hpp"

#include <sys/types.h>

namespace rdsd::harness {

struct child_options {
  environment_changes environment;
  /// All of its standard input.
  std::string input;
  /// Descriptors, such as a pipe's or a terminal's, to use instead of `input` and of capturing.
  int input_fd = -1;
  int output_fd = -1;
  int errors_fd = -1;
  /// Runs in the child, just before the program.
  std::function<void()> prepare;
};

/// A process in a group of its own, with its output captured and shown if the test fails. It is
/// killed with this object, and also if the thread that started it ends.
class child_process {
public:
  /// Starts a program. A name without a slash is looked for in PATH.
  explicit child_process(const std::vector<std::string>& command,
                         const child_options& options = {});
  /// Runs `body` in a copy of this process, while no other thread is running. The status is 0 if
  /// it returns and 1 if it throws; GoogleTest's assertions do not reach the parent.
  child_process(std::string name, const std::function<void()>& body);
  ~child_process();
  child_process(const child_process&) = delete;
  child_process& operator=(const child_process&) = delete;

  pid_t pid() const { return pid_; }
  bool running();
  /// Does nothing if it has ended.
  void signal(int number);
  /// Returns once SIGSTOP has taken effect.
  void pause();
  void resume();
  /// Waits until it has stopped itself with SIGSTOP.
  void await_pause();

  /// Waits for the end. Returns the exit status, or 128 plus the signal that ended it.
  int wait(std::chrono::milliseconds limit = patience());
  /// `signal`, then `wait`.
  int end_with(int signal_number);

  /// What it has written so far.
  std::string output() const;
  std::string errors() const;

private:
  void start(const child_options& options, const std::function<void()>& body);

  std::string name_;
  unique_fd output_;
  unique_fd errors_;
  pid_t pid_ = -1;
  /// An ended child is reaped only by the destructor, so `pid_` never names another process.
  std::optional<int> status_;
};

struct finished_process {
  int status = 0;
  std::string output;
  std::string errors;
};

/// Starts a program and waits for its end.
finished_process run(const std::vector<std::string>& command, const child_options& options = {});

/// The same for a program that must succeed.
std::string output_of(const std::vector<std::string>& command, const child_options& options = {});

/// Whether the thread or process `id` is blocked in the kernel, where a signal would wake it.
bool is_asleep(pid_t id);

/// Whether process `id`, which need not be a child, is gone or a zombie.
bool has_ended(pid_t id);

/// Sends SIGKILL to a process that is no child, and waits for its end.
void kill_and_await(pid_t id);

std::chrono::nanoseconds cpu_time(pid_t process);

std::size_t open_descriptors(pid_t id);

/// A figure of /proc/ID/status, such as "RssAnon".
std::size_t memory_bytes(pid_t id, const std::string& figure);

} // namespace rdsd::harness
