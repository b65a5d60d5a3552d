#pragma once

#include "api/base/uncancellable.hpp"
#include "api/control/discovery.hpp"
#include "api/control/keeper_protocol.hpp"
#include "api/control/simulation.hpp"

#include <poll.h>

#include <algorithm>
#include <chrono>

/// Requests that are repeated while the daemon is away, until its successor answers. A simulated
/// node holds them itself.
namespace rdsd::client {

inline constexpr int retry_ms = 5;

/// For a request about the socket `fd`: for as long as a keeper holds that. A process that can
/// reach no keeper at `daemon_path`, as after chroot, will not reach the successor either.
template <class Request>
auto through_restarts(int fd, const std::string& daemon_path, Request request) {
  const uncancellable to_the_end;
  constexpr int tries_per_look = 200;
  for (int tries = 1, vain_looks = 0;; ++tries) {
    auto answer = request();
    pollfd hang_up{fd, 0, 0};
    if (answer || answer.error().code != ENETDOWN || control::is_simulated() ||
        poll(&hang_up, 1, retry_ms) > 0)
      return answer;
    if (tries % tries_per_look == 0)
      vain_looks = control::keeper::is_present(daemon_path) ? 0 : vain_looks + 1;
    if (vain_looks == 3)
      return answer;
  }
}

/// For any other: while a keeper awaits a daemon, up to a limit.
template <class Request>
auto through_restarts(Request request) {
  const uncancellable to_the_end;
  using std::chrono::steady_clock;
  for (const auto end = steady_clock::now() + std::chrono::seconds{30};;
       poll(nullptr, 0, retry_ms)) {
    auto answer = request();
    if (answer || answer.error().code != ENETDOWN || control::is_simulated() ||
        steady_clock::now() >= end ||
        std::ranges::none_of(control::socket_candidates(), control::keeper::is_present))
      return answer;
  }
}

} // namespace rdsd::client
