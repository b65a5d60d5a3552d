#pragma once

#include "api/control/daemon_connection.hpp"

#include <atomic>

namespace rdsd::client {

/// A process's lasting connection to one node. Nothing is ever read from it, so threads and forked
/// children share it freely.
class doorbell {
public:
  explicit doorbell(const control::daemon_connection& connection);
  doorbell(const doorbell&) = delete;
  doorbell& operator=(const doorbell&) = delete;
  ~doorbell();

  /// Returns whether the daemon, or its successor, could be reached. It does not wait for either.
  bool ring(std::uint64_t cookie);

  const std::string& daemon_path() const { return path_; }

private:
  /// A program may close descriptors that it does not know of, and reuse their numbers. So ours is
  /// kept with a mark by which it can be recognised.
  struct alignas(8) marked_fd {
    int fd = -1;
    std::uint32_t mark = 0;

    static marked_fd of(int fd);
    bool is_still_ours() const { return fd >= 0 && of(fd).mark == mark; }
  };

  void keep(const control::daemon_connection& connection, marked_fd old);

  std::string path_;
  std::atomic<marked_fd> current_;
};

} // namespace rdsd::client
