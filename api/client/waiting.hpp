#pragma once

#include "api/client/client_socket.hpp"
#include "api/control/simulation.hpp"

#include <chrono>
#include <functional>

/// How calls wait. Each returns 0, or ETIMEDOUT, EINTR, or ENETDOWN if the node has gone.
/// In a simulation, one that would never end returns EDEADLK.
namespace rdsd::client {

using clock = std::chrono::steady_clock;

/// Longer timeouts count as none, which keeps deadlines from overflowing.
inline constexpr std::chrono::seconds longest_timeout = std::chrono::years{100};

/// When a wait ends, if ever.
class deadline {
public:
  static deadline never() { return {}; }
  /// From a span that is not negative.
  static deadline from(timespec span) {
    using namespace std::chrono;
    return span.tv_sec > longest_timeout.count()
               ? deadline{}
               : deadline{seconds{span.tv_sec} + nanoseconds{span.tv_nsec}};
  }
  /// From a socket option, in which 0 means never.
  static deadline from_option(std::int64_t microseconds) {
    return microseconds == 0 ? deadline{} : deadline{std::chrono::microseconds{microseconds}};
  }
  /// From an argument, in which any negative value does.
  static deadline from_ms(int milliseconds) {
    return milliseconds < 0 ? deadline{} : deadline{std::chrono::milliseconds{milliseconds}};
  }

  clock::time_point when() const { return when_; }
  bool is_never() const { return when_ == clock::time_point::max(); }
  clock::duration left() const {
    return std::max(when_ - control::library_time(), clock::duration{});
  }
  bool has_passed(clock::time_point now) const { return now >= when_; }

  friend auto operator<=>(const deadline&, const deadline&) = default;

private:
  deadline() = default;
  explicit deadline(clock::duration span) : when_(control::library_time() + span) {}

  clock::time_point when_ = clock::time_point::max();
};

/// The value of RDSD_POLL_US that a socket has until that is set. It fails if the environment's is
/// malformed.
const result<int>& default_poll_us();
int poll_us_of(const client_socket& socket);

/// Until a datagram may be there. It fails with EAGAIN if `flags` or O_NONBLOCK forbid waiting.
int wait_for_datagram(client_socket& socket, int flags, const deadline& until);

/// Until an event may be there. `events` is the event descriptor.
int wait_for_event(client_socket& socket, int events, const deadline& until);

/// Until `is_done`, which depends on outcomes, congestion or the send buffer's size.
int wait_for_progress(client_socket& socket, const deadline& until,
                      const std::function<bool()>& is_done);

} // namespace rdsd::client
