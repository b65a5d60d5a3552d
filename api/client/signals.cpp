#include "api/client/signals.hpp"

#include <poll.h>
#include <pthread.h>

#include <initializer_list>

namespace rdsd::client {
namespace {

/// All but those that a thread brings upon itself.
sigset_t outside_signals() {
  sigset_t all{};
  sigfillset(&all);
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS})
    sigdelset(&all, number);
  return all;
}

bool handlers_restart(const sigset_t& signals) {
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action{};
    if (sigismember(&signals, number) != 1 || sigaction(number, nullptr, &action) != 0)
      continue;
    const bool has_handler = action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
    const auto flags = static_cast<unsigned>(action.sa_flags);
    if ((has_handler || (flags & SA_RESETHAND) != 0) && (flags & SA_RESTART) == 0)
      return false;
  }
  return true;
}

} // namespace

bool every_handler_restarts() {
  return handlers_restart(outside_signals());
}

signal_gate::signal_gate() {
  const auto held = outside_signals();
  pthread_sigmask(SIG_BLOCK, &held, &before_);
}

signal_gate::~signal_gate() {
  pthread_sigmask(SIG_SETMASK, &before_, nullptr);
}

bool signal_gate::is_interrupted() const {
  sigset_t due{};
  sigpending(&due);
  bool any = false;
  for (int number = 1; number < NSIG; ++number) {
    if (sigismember(&before_, number) == 1)
      sigdelset(&due, number);
    any = any || sigismember(&due, number) == 1;
  }
  if (!any)
    return false;
  const bool restarts = handlers_restart(due);
  // Another thread may take a signal that is for the whole process. Then this is not interrupted.
  const timespec no_time{};
  return ppoll(nullptr, 0, &no_time, &before_) < 0 && !restarts;
}

} // namespace rdsd::client
