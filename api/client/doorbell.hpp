#pragma once

#include "api/control/daemon_connection.hpp"

#include <memory>

namespace rdsd::client {

/// A process's lasting connection to one daemon. Nothing is ever read from it, so threads and
/// forked children share it freely.
class doorbell {
public:
  explicit doorbell(control::daemon_connection connection) : connection_(std::move(connection)) {}

  /// Returns whether the daemon could be reached.
  bool ring(std::uint64_t cookie) const {
    const control::request ring{.what = control::verb::ring, .cookie = cookie};
    return control::send_message(connection_.fd(), std::as_bytes(std::span{&ring, 1}), {-1, -1},
                                 0) == 0;
  }

  const std::string& daemon_path() const { return connection_.path(); }

private:
  control::daemon_connection connection_;
};

} // namespace rdsd::client
