#include "actors/os/linger_guard.hpp"

#include <csignal>
#include <ctime>

namespace rdsd {
namespace {

constexpr timespec longest_linger{0, 1'000'000};

/// Set before there is a second thread.
bool guards_are_enabled = false;
thread_local unsigned guard_depth = 0;
thread_local bool has_guard_timer = false;

void mask_guard_signal(int how) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, SIGURG);
  pthread_sigmask(how, &only, nullptr);
}

/// It is never stopped, since setting a timer costs microseconds. Outside a guard its signal is
/// blocked and wakes nobody, and the kernel does not set it again until that is delivered.
bool start_guard_timer() {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGURG;
  event._sigev_un._tid = gettid();
  const itimerspec repeating{longest_linger, longest_linger};
  timer_t timer{};
  return timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 &&
         timer_settime(timer, 0, &repeating, nullptr) == 0;
}

} // namespace

void linger_guard::enable() {
  struct sigaction interrupt{};
  interrupt.sa_handler = [](int /*number*/) {};
  interrupt.sa_flags = SA_RESTART;
  guards_are_enabled = sigaction(SIGURG, &interrupt, nullptr) == 0;
}

linger_guard::linger_guard() {
  if (!guards_are_enabled || guard_depth++ != 0)
    return;
  has_guard_timer = has_guard_timer || start_guard_timer();
  mask_guard_signal(SIG_UNBLOCK);
}

linger_guard::~linger_guard() {
  if (guards_are_enabled && --guard_depth == 0)
    mask_guard_signal(SIG_BLOCK);
}

} // namespace rdsd
