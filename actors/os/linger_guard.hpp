#pragma once

#include "api/base/unique_fd.hpp"

namespace rdsd {

/// A client can pass a socket whose last close waits for as long as its SO_LINGER says. That close
/// falls to whoever receives the descriptor, discards it, or closes the socket on which it is
/// queued. Any signal ends the wait, so while a guard lives its thread gets one each millisecond.
class linger_guard {
public:
  /// Guards do nothing before this, which takes SIGURG. So an embedded node does not call it.
  static void enable();

  linger_guard();
  linger_guard(const linger_guard&) = delete;
  linger_guard& operator=(const linger_guard&) = delete;
  ~linger_guard();
};

/// For a descriptor that came from a client, or on which a client may have queued others.
inline void close_promptly(unique_fd& fd) {
  if (!fd)
    return;
  const linger_guard guard;
  fd.reset();
}

} // namespace rdsd
