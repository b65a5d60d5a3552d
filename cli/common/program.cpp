#include "cli/common/program.hpp"

#include "cli/common/command_line.hpp"
#include "cli/common/stop_signal.hpp"
#include "cli/common/terminal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <clocale>
#include <csignal>

namespace rdsd::cli {
namespace {

/// A socket must not take the number of a closed standard stream. The stand-in is opened the wrong
/// way round, so that using it still fails.
void occupy_closed_streams() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (::fcntl(fd, F_GETFD) < 0)
      ::open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
}

} // namespace

int run_tool(int argc, char** argv, tool* body) {
  occupy_closed_streams();
  std::setlocale(LC_CTYPE, "");
  // A file size limit is then reported like a full disk. Unlike SIG_IGN, a handler does not pass to
  // the program of `rdsctl run`.
  if (std::signal(SIGXFSZ, [](int) {}) == SIG_IGN)
    std::signal(SIGXFSZ, SIG_IGN);

  int status = 1;
  try {
    status = body({argv + std::min(argc, 1), argv + argc});
  } catch (const usage_error& problem) {
    notice(fmt::format("{} (see --help)", problem.what()));
    status = 2;
  } catch (const std::exception& problem) {
    notice(problem.what());
  }
  stop_signal::die_if_caught();
  return status;
}

} // namespace rdsd::cli
