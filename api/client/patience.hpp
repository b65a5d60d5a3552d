#pragma once

#include "api/client/uncancellable.hpp"
#include "api/control/discovery.hpp"
#include "api/control/keeper_protocol.hpp"

#include <poll.h>

#include <algorithm>
#include <chrono>

/// Requests that are repeated while the daemon is away, until its successor answers.
namespace rdsd::client {

inline constexpr int retry_ms = 5;

/// For a request about the socket `fd`: for as long as a keeper holds that.
template <class Request>
auto through_restarts(int fd, Request request) {
  const uncancellable to_the_end;
  for (;;) {
    auto answer = request();
    pollfd hang_up{fd, 0, 0};
    if (answer || answer.error().code != ENETDOWN || poll(&hang_up, 1, retry_ms) > 0)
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
    if (answer || answer.error().code != ENETDOWN || steady_clock::now() >= end ||
        std::ranges::none_of(control::socket_candidates(), control::keeper::is_present))
      return answer;
  }
}

} // namespace rdsd::client
