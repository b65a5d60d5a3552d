#include "actors/daemon/daemon.hpp"

#include "actors/daemon/host.hpp"
#include "actors/daemon/roll_call.hpp"
#include "actors/daemon/service_manager.hpp"
#include "actors/memory_reserve.hpp"
#include "actors/os/allowances.hpp"
#include "actors/os/linger_guard.hpp"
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

unique_fd catch_signals() {
  std::signal(SIGPIPE, SIG_IGN); // Standard error may be a pipe whose reader has gone.
  sigset_t caught;
  sigemptyset(&caught);
  sigaddset(&caught, SIGTERM);
  sigaddset(&caught, SIGINT);
  sigaddset(&caught, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &caught, nullptr);
  return unique_fd{signalfd(-1, &caught, SFD_NONBLOCK | SFD_CLOEXEC)};
}

void report_reload(bool is_under_way) {
  if (is_under_way)
    service_manager::tell_reloading();
  else
    service_manager::tell_ready();
}

} // namespace

result<> run_daemon(config::configuration given, const std::string& socket_path,
                    const companion& beside) {
  raise_descriptor_limit();
  linger_guard::enable();
  memory_reserve::set_aside();
  const auto fit = [socket_path](node_settings& settings) {
    settings.socket_path = socket_path;
    settings.limits = fit_to_machine(settings.limits);
    settings.log_level = settings.log_level.value_or(log::level::info);
  };
  const auto signals = catch_signals();
  if (!signals)
    return system_failure("cannot catch signals");
  const auto node = host::start(std::move(given), {.fit = fit, .on_reload = report_reload});
  if (!node)
    return node.error();
  const auto company = beside ? beside(**node) : std::shared_ptr<void>{};
  if (!company)
    return company.error();
  const auto obey = [&](std::uint32_t /*events*/) {
    signalfd_siginfo caught{};
    if (read(signals.get(), &caught, sizeof caught) <= 0)
      return;
    if (caught.ssi_signo == SIGHUP)
      return (*node)->reload();
    log::info("stopping on a signal");
    service_manager::tell_stopping();
    (*node)->wind_down();
  };
  const rt::watch on_signal{(*node)->first_loop(), signals.get(), EPOLLIN, obey};
  std::optional<roll_call> watchdog;
  // A timer first fires when the node has handled its first mail, and so has recovered its sockets.
  rt::timer started{(*node)->first_loop(), [&] {
                      service_manager::tell_ready();
                      // An answer counts one interval after the call, so a loop may pause for half
                      // the patience.
                      if (const auto patience = service_manager::watchdog_patience())
                        watchdog.emplace((*node)->loops(), *patience / 4,
                                         service_manager::tell_alive);
                    }};
  started.start({});
  return (*node)->run();
}

} // namespace rdsd
