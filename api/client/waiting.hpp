#pragma once

#include "api/base/poll_gauge.hpp"
#include "api/client/client_socket.hpp"

#include <chrono>

/// How calls wait. Each returns 0, or ETIMEDOUT, EINTR, or ENETDOWN if the node has gone.
namespace rdsd::client {

using clock = std::chrono::steady_clock;

/// When a wait ends, if ever.
class deadline {
public:
  /// From a socket option, in which 0 means never.
  static deadline from_option(std::int64_t microseconds) {
    return microseconds == 0 ? deadline{} : deadline{std::chrono::microseconds{microseconds}};
  }
  /// From an argument, in which any negative value does.
  static deadline from_ms(int milliseconds) {
    return milliseconds < 0 ? deadline{} : deadline{std::chrono::milliseconds{milliseconds}};
  }

  bool is_never() const { return when_ == clock::time_point::max(); }
  clock::duration left() const { return std::max(when_ - clock::now(), clock::duration{}); }

private:
  deadline() = default;
  explicit deadline(clock::duration span) : when_(clock::now() + span) {}

  clock::time_point when_ = clock::time_point::max();
};

/// Waking a sleeper costs more than a round trip takes, so every wait first polls for this long.
inline constexpr std::chrono::microseconds poll_window{50};

inline thread_local poll_gauge gauge;

/// Returns whether `is_done` came true.
template <class Condition>
bool poll_briefly(Condition is_done) {
  auto now = clock::now();
  for (const auto end = now + poll_window; !is_done(); now = gauge.yield())
    if (now >= end || !gauge.pays(now))
      return false;
  return true;
}

/// Until `fd`, which is the socket's or its event descriptor, holds a token.
int wait_for_token(int fd, const deadline& until);

/// Until the node has moved `send_side::progress` on from `seen`. It may return 0 early.
int sleep_on_progress(client_socket& socket, std::uint32_t seen, const deadline& until);

/// Until `is_done`, which depends on outcomes, congestion or the send buffer's size.
template <class Condition>
int wait_for_progress(client_socket& socket, const deadline& until, Condition is_done) {
  if (poll_briefly(is_done))
    return 0;
  for (auto& side = socket.state().send;;) {
    const auto seen = side.progress.load();
    side.has_sleepers = 1;
    if (is_done())
      return 0;
    if (const int error = sleep_on_progress(socket, seen, until); error != 0)
      return error != EINTR && is_done() ? 0 : error;
  }
}

} // namespace rdsd::client
