#pragma once

#include "api/control/daemon_connection.hpp"

#include <atomic>

namespace rdsd::client {

/// A descriptor for the library's own use, which leaves the low numbers to the program.
unique_fd copy_out_of_the_way(int fd);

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
  /// Null unless the calls on its sockets have to run the node.
  control::node_driver* driver() const { return embedded_ ? embedded_->driver() : nullptr; }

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
  std::shared_ptr<control::local_node> embedded_;
  std::atomic<marked_fd> current_;
};

} // namespace rdsd::client
