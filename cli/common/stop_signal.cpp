#include "cli/common/stop_signal.hpp"

#include "cli/common/io.hpp"

#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

namespace rdsd::cli::stop_signal {
namespace {

constexpr unsigned grace_seconds = 5;

std::atomic<int> caught = 0;
int wake_fd = -1;

void on_signal(int number) {
  const int saved_errno = errno;
  if (caught != 0) {
    die_if_caught();
  } else {
    caught = number;
    ::eventfd_write(wake_fd, 1);
    std::signal(SIGALRM, [](int) { die_if_caught(); });
    ::alarm(grace_seconds);
  }
  errno = saved_errno;
}

} // namespace

void start_catching() {
  wake_fd = ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (wake_fd < 0)
    throw_failure(system_failure("cannot watch for signals"));
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  ::sigfillset(&action.sa_mask);
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGTERM, &action, nullptr);
  // Under nohup it stays ignored.
  if (struct sigaction before{};
      ::sigaction(SIGHUP, nullptr, &before) == 0 && before.sa_handler != SIG_IGN)
    ::sigaction(SIGHUP, &action, nullptr);
}

bool was_caught() {
  return caught != 0;
}

int fd() {
  return wake_fd;
}

void die_if_caught() {
  if (caught == 0)
    return;
  std::signal(caught, SIG_DFL);
  std::raise(caught);
}

} // namespace rdsd::cli::stop_signal
