#include "actors/daemon/daemon.hpp"

#include "actors/daemon/allowances.hpp"
#include "actors/daemon/host.hpp"
#include "actors/daemon/linger_guard.hpp"
#include "actors/memory_reserve.hpp"
#include "actors/runtime/log.hpp"

#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

namespace rdsd {
namespace {

/// Each socket costs up to four descriptors, and each link at least one.
void raise_descriptor_limit() {
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

unique_fd catch_stop_signals() {
  std::signal(SIGPIPE, SIG_IGN); // Standard error may be a pipe whose reader has gone.
  sigset_t stoppers;
  sigemptyset(&stoppers);
  sigaddset(&stoppers, SIGTERM);
  sigaddset(&stoppers, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stoppers, nullptr);
  return unique_fd{signalfd(-1, &stoppers, SFD_NONBLOCK | SFD_CLOEXEC)};
}

} // namespace

result<> run_daemon(const node_settings& settings) {
  raise_descriptor_limit();
  linger_guard::enable();
  memory_reserve::set_aside();
  auto fitted = settings;
  fitted.limits = fit_to_machine(settings.limits);
  const auto signals = catch_stop_signals();
  if (!signals)
    return system_failure("cannot catch signals");
  const auto node = host::start(fitted, {});
  if (!node)
    return node.error();
  const auto stop = [&](std::uint32_t /*events*/) {
    if (signalfd_siginfo caught{}; read(signals.get(), &caught, sizeof caught) <= 0)
      return;
    log::info("stopping on a signal");
    (*node)->wind_down();
  };
  const rt::watch on_signal{(*node)->first_loop(), signals.get(), EPOLLIN, stop};
  return (*node)->run();
}

} // namespace rdsd
