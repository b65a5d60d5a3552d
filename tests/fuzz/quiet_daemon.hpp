#pragma once

#include "actors/counters.hpp"
#include "api/base/address.hpp"
#include "api/base/unique_fd.hpp"

#include <memory>

namespace rdsd::fuzz {

/// A daemon's real actors, on the calling thread. It has no network, no listener and no keeper
/// process: every dial fails at once, and clients and peers come by socket pairs.
class quiet_daemon {
public:
  explicit quiet_daemon(std::size_t loops);
  quiet_daemon(const quiet_daemon&) = delete;
  quiet_daemon& operator=(const quiet_daemon&) = delete;
  ~quiet_daemon();

  /// The node has host 1 alone.
  static ip_address address(std::uint8_t host);

  /// The client's end of a new control connection.
  unique_fd connect();
  /// The far end of a link that it accepts from host 2. That is a socket pair too.
  unique_fd accept_link();
  /// Runs the actors until they have nothing to do, or for a bounded number of turns.
  void settle();
  /// The daemon dies, and another recovers from its journal and sockets.
  void restart();

  /// Whether it would have exited, as asked or because the node actor failed.
  bool has_stopped() const;
  bool has_failed() const;
  std::uint64_t count(counter which) const;

private:
  struct parts;
  std::unique_ptr<parts> parts_;
};

} // namespace rdsd::fuzz
