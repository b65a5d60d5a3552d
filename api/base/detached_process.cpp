#include "api/base/detached_process.hpp"

#include "api/base/signals_blocked.hpp"
#include "api/base/unique_fd.hpp"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstddef>

namespace rdsd {
namespace {

/// With the last three it would speak to our service manager as if it were us.
bool is_ours_alone(std::string_view variable) {
  constexpr std::array names{"LD_PRELOAD=", "NOTIFY_SOCKET=", "WATCHDOG_PID=", "WATCHDOG_USEC="};
  return std::ranges::any_of(names, [&](const char* name) { return variable.starts_with(name); });
}

} // namespace

result<pid_t> start(detached_process wanted) {
  const auto action = "cannot start " + wanted.program;
  const int first_closed = STDERR_FILENO + 1 + static_cast<int>(wanted.descriptors.size());
  // Copies above the numbers that they will get, so that none is overwritten on the way.
  std::vector<unique_fd> copies;
  for (const int each : wanted.descriptors)
    if (!copies.emplace_back(fcntl(each, F_DUPFD_CLOEXEC, first_closed)))
      return system_failure(action);
  std::vector<char*> arguments;
  arguments.reserve(wanted.arguments.size() + 1);
  for (auto& each : wanted.arguments)
    arguments.push_back(each.data());
  arguments.push_back(nullptr);
  std::vector<char*> variables;
  for (char** each = environ; each != nullptr && *each != nullptr; ++each)
    if (!is_ours_alone(*each))
      variables.push_back(*each);
  variables.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (int number = STDERR_FILENO; const auto& each : copies)
    posix_spawn_file_actions_adddup2(&files, each.get(), ++number);
  posix_spawn_file_actions_addclosefrom_np(&files, first_closed);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, wanted.output.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addchdir_np(&files, "/");

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t pid = 0;
  const int error = posix_spawn(&pid, wanted.program.c_str(), &files, &attributes, arguments.data(),
                                variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0)
    return system_failure(action, error);
  return pid;
}

result<pid_t> start_orphan(detached_process wanted) {
  struct job {
    detached_process wanted;
    result<pid_t> started = failure{ENOMEM, "cannot start a process"};
  } work{std::move(wanted)};
  const auto go_between = [](void* argument) {
    try {
      auto& its = *static_cast<job*>(argument);
      its.started = start(std::move(its.wanted));
    } catch (const std::bad_alloc&) {
      return 1;
    }
    return 0;
  };
  // The go-between runs in this memory while this thread stands still. It must run no handler, and
  // its end sends no signal.
  std::vector<std::max_align_t> stack((256 << 10) / sizeof(std::max_align_t));
  const signals_blocked for_the_go_between;
  const pid_t pid = clone(go_between, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, &work);
  if (pid < 0)
    work.started = system_failure("cannot start " + work.wanted.program);
  else
    waitpid(pid, nullptr, static_cast<int>(__WCLONE));
  return std::move(work.started);
}

} // namespace rdsd
