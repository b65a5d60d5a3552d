#include "cli/common/private_daemon.hpp"

#include "api/base/unique_fd.hpp"
#include "api/control/admin.hpp"
#include "api/control/discovery.hpp"
#include "api/control/keeper_protocol.hpp"
#include "cli/common/io.hpp"
#include "cli/common/terminal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

namespace rdsd::cli {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto start_limit = 30s;
constexpr auto restart_grace = 5s;
/// A daemon that is just exiting may still hold its socket, so a failed start is repeated.
constexpr int most_starts = 3;

/// A system service that is down for the moment must not find its addresses taken.
bool may_start_daemon() {
  const char* chosen = std::getenv(control::socket_variable);
  std::error_code unreadable;
  return (chosen == nullptr || *chosen == '\0') &&
         !fs::exists(fs::path{control::system_socket_path}.parent_path(), unreadable);
}

std::optional<rds::socket> try_open_socket() try {
  // Opening would wait for the successor of a killed daemon, which may be ours to start.
  if (may_start_daemon() && !control::check_daemon())
    return std::nullopt;
  return rds::socket{};
} catch (const rds::error& problem) {
  if (problem.code() != std::errc::network_down || !may_start_daemon())
    throw;
  return std::nullopt;
}

/// A user who is restarting a daemon must not find its place taken.
void await_successor(const fs::path& socket_path) {
  const auto deadline = std::chrono::steady_clock::now() + restart_grace;
  while (!control::check_daemon() && control::keeper::is_present(socket_path) &&
         std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(20ms);
}

/// Of tools that start together, one at a time gets past this.
unique_fd lock(const fs::path& path) {
  unique_fd file{::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
  if (!file || ::flock(file.get(), LOCK_EX) < 0)
    throw_failure(system_failure(fmt::format("cannot lock {}", path.string())));
  return file;
}

/// The daemon gets a session of its own, and none of our descriptors, signal settings or working
/// directory: it must not hold open a pipe, a terminal or a mount.
pid_t spawn_daemon(const fs::path& socket_path, const fs::path& log_path) {
  const fs::path program = fs::read_symlink("/proc/self/exe").replace_filename("rdsd");
  const std::array<const char*, 5> arguments{program.c_str(), "--on-demand", "--socket",
                                             socket_path.c_str(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log_path.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawn_file_actions_addchdir_np(&actions, "/");

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t pid = -1;
  const int code = posix_spawn(&pid, program.c_str(), &actions, &attributes,
                               const_cast<char* const*>(arguments.data()), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0)
    throw_failure(system_failure(fmt::format("cannot start {}", program.string()), code));
  return pid;
}

/// Empty if the daemon ends before it answers.
std::optional<rds::socket> await_daemon(pid_t pid) {
  const auto deadline = std::chrono::steady_clock::now() + start_limit;
  while (::waitpid(pid, nullptr, WNOHANG) == 0) {
    if (auto socket = try_open_socket())
      return socket;
    if (std::chrono::steady_clock::now() > deadline) {
      ::kill(pid, SIGKILL);
      throw_failure({ETIMEDOUT, fmt::format("the private daemon did not answer within {} s",
                                            start_limit.count())});
    }
    std::this_thread::sleep_for(2ms);
  }
  return std::nullopt;
}

std::string last_line_of(const fs::path& path) {
  std::ifstream file{path};
  std::string last = "it ended without a word";
  for (std::string line; std::getline(file, line);)
    last = line;
  return last;
}

} // namespace

rds::socket open_socket_starting_daemon() {
  if (auto socket = try_open_socket())
    return std::move(*socket);

  if (const auto prepared = control::prepare_user_directory(); !prepared)
    throw_failure(prepared.error());
  const fs::path socket_path = fs::absolute(control::user_socket_path());
  const fs::path log_path = socket_path.parent_path() / "rdsd.log";
  const unique_fd turn = lock(socket_path.parent_path() / "start.lock");
  await_successor(socket_path);
  for (int start = 0; start < most_starts; ++start) {
    std::this_thread::sleep_for(start * 200ms);
    if (auto socket = try_open_socket())
      return std::move(*socket);
    const pid_t pid = spawn_daemon(socket_path, log_path);
    if (auto socket = await_daemon(pid)) {
      notice(fmt::format("started a private daemon (pid {}, log in {}), which exits when idle", pid,
                         log_path.string()));
      return std::move(*socket);
    }
  }
  throw_failure({ENETDOWN, "cannot start a private daemon: " + last_line_of(log_path)});
}

} // namespace rdsd::cli
