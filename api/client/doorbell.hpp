#pragma once

#include "api/control/daemon_connection.hpp"

#include <fcntl.h>

#include <memory>

namespace rdsd::client {

/// A process's lasting connection to one daemon. Nothing is ever read from it, so threads and
/// forked children share it freely.
class doorbell {
public:
  explicit doorbell(control::daemon_connection connection) : connection_(std::move(connection)) {}

  /// Returns whether the daemon, or its successor, could be reached.
  bool ring(std::uint64_t cookie) const {
    if (send(cookie))
      return true;
    // Our descriptor keeps its number, so that other threads need no lock.
    const auto successor = control::daemon_connection::open(connection_.path());
    return successor && dup3(successor->fd(), connection_.fd(), O_CLOEXEC) >= 0 && send(cookie);
  }

  const std::string& daemon_path() const { return connection_.path(); }

private:
  bool send(std::uint64_t cookie) const {
    const control::request ring{.what = control::verb::ring, .cookie = cookie};
    return control::send_message(connection_.fd(), std::as_bytes(std::span{&ring, 1}), {-1, -1},
                                 0) == 0;
  }

  control::daemon_connection connection_;
};

} // namespace rdsd::client
