#include "api/control/private_daemon.hpp"

#include "api/base/detached_process.hpp"
#include "api/control/admin.hpp"
#include "api/control/daemon_connection.hpp"
#include "api/control/discovery.hpp"
#include "api/control/keeper_protocol.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

namespace rdsd::control {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

constexpr auto start_limit = 30s;
constexpr auto restart_grace = 5s;
/// A daemon that is just exiting may still answer, or hold its socket, so a failure is repeated.
constexpr int most_tries = 3;

/// A system service that is down for the moment must not find its addresses taken.
bool may_start_daemon() {
  const char* chosen = secure_getenv(socket_variable);
  std::error_code unreadable;
  return (chosen == nullptr || *chosen == '\0') &&
         !fs::exists(fs::path{system_socket_path}.parent_path(), unreadable);
}

bool lacks_daemon() {
  const auto found = check_daemon();
  return !found && found.error().code == ENETDOWN;
}

/// A daemon listens before it is sure to start. Any reply, an error too, shows that it has.
bool daemon_replies() {
  const auto daemon = daemon_connection::open({}, start_limit);
  const auto got = daemon ? daemon->ask({.what = verb::source_for}) : daemon.error();
  return got || got.error().code != ENETDOWN;
}

/// A user who is restarting a daemon must not find its place taken.
void await_successor(const fs::path& socket_path) {
  const auto deadline = clock::now() + restart_grace;
  while (lacks_daemon() && keeper::is_present(socket_path) && clock::now() < deadline)
    std::this_thread::sleep_for(20ms);
}

/// Of programs that start together, one at a time has this.
class turn {
public:
  explicit turn(const fs::path& path)
      : file_{::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)} {
    while (file_ && ::flock(file_.get(), LOCK_EX) < 0)
      if (errno != EINTR)
        file_.reset();
  }
  turn(const turn&) = delete;
  turn& operator=(const turn&) = delete;
  /// Closing would not do if another thread has forked meanwhile.
  ~turn() { ::flock(file_.get(), LOCK_UN); }

  explicit operator bool() const { return static_cast<bool>(file_); }

private:
  unique_fd file_;
};

/// Its pid, or 0 if it ends before it replies.
result<pid_t> run_daemon(const std::string& program, const fs::path& socket_path,
                         const fs::path& log_path) {
  // The daemon holds one end of this pipe, unawares, so that its end shows at the other.
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    return system_failure("cannot start " + program);
  const unique_fd watch{ends[0]};
  unique_fd held{ends[1]};
  const auto pid = start_orphan(
      {program, {program, "--on-demand", "--socket", socket_path}, log_path, {held.get()}});
  if (!pid)
    return pid.error();
  held.reset();
  const auto deadline = clock::now() + start_limit;
  for (pollfd ended{watch.get(), 0, 0}; poll(&ended, 1, 2) <= 0;) {
    if (clock::now() > deadline) {
      ::kill(*pid, SIGKILL);
      return failure{ETIMEDOUT, "the private daemon did not answer within " +
                                    std::to_string(start_limit.count()) + " s"};
    }
    if (daemon_replies())
      return *pid;
  }
  return 0;
}

std::string last_line_of(const fs::path& path) {
  std::ifstream file{path};
  std::string last = "it ended without a word";
  for (std::string line; std::getline(file, line);)
    last = line;
  return last;
}

/// Returns what to announce, which is nothing if another has started one meanwhile.
result<std::string> start_daemon(const std::string& program) {
  if (const auto prepared = prepare_user_directory(); !prepared)
    return prepared.error();
  const fs::path socket_path = user_socket_path();
  const fs::path log_path = socket_path.parent_path() / "rdsd.log";
  const fs::path lock_path = socket_path.parent_path() / "start.lock";
  const turn mine{lock_path};
  if (!mine)
    return system_failure("cannot lock " + lock_path.string());
  await_successor(socket_path);
  for (int start = 0; start < most_tries; ++start) {
    std::this_thread::sleep_for(start * 200ms);
    if (!lacks_daemon())
      return std::string{};
    const auto pid = run_daemon(program, socket_path, log_path);
    if (!pid)
      return pid.error();
    if (*pid != 0)
      return "started a private daemon (pid " + std::to_string(*pid) + ", log in " +
             log_path.string() + "), which exits when idle";
  }
  return failure{ENETDOWN, "cannot start a private daemon: " + last_line_of(log_path)};
}

} // namespace

result<int> open_starting_daemon(const std::function<std::string()>& program,
                                 const std::function<result<int>()>& open,
                                 const std::function<void(const std::string&)>& announce) {
  if (!may_start_daemon())
    return open();
  for (int tries = 1;; ++tries) {
    // Opening would wait for the successor of a killed daemon, which may be ours to start.
    if (lacks_daemon()) {
      const auto started = start_daemon(program());
      if (!started)
        return started.error();
      if (!started->empty())
        announce(*started);
    }
    if (auto fd = open(); fd || fd.error().code != ENETDOWN || tries == most_tries)
      return fd;
  }
}

} // namespace rdsd::control
