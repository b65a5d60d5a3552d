#pragma once

#include "integration/harness/node.hpp"

#include <rdsd/rds.h>

namespace rdsd::harness {

/// 0 if a call returned success, otherwise its errno.
inline int error_of(long returned) {
  return returned < 0 ? errno : 0;
}

struct received_datagram {
  std::string payload;
  endpoint from;
};

/// A socket of the real library. Its waits give up after `patience()`. Calls that return an `int`
/// return 0 or an errno value; the others throw on failure.
class client {
public:
  /// Bound to the node's first address. Port 0 picks a free one.
  explicit client(const node& home, std::uint16_t port = 0) : client(home, home.at(port)) {}
  client(const node& home, const endpoint& where);
  /// Takes over a descriptor.
  explicit client(int fd) : fd_(fd) {}
  /// Just as `rds_socket` makes it, so without timeouts.
  static client unbound(const node& home, int type_flags = 0);

  client(client&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  client& operator=(client&&) = delete;
  ~client() { close(); }

  int fd() const { return fd_; }
  void close();
  [[nodiscard]] int try_bind(const endpoint& where) const;
  endpoint name() const;

  void send(const endpoint& to, std::string_view payload, std::uint64_t cookie = 0) const;
  /// Does not wait.
  [[nodiscard]] int try_send(const endpoint& to, std::string_view payload,
                             std::uint64_t cookie = 0) const;
  [[nodiscard]] int try_send_with_deadline(const endpoint& to, std::string_view payload,
                                           std::uint64_t cookie, std::uint64_t deadline_ms) const;
  received_datagram receive() const;
  /// Does not wait.
  std::optional<received_datagram> try_receive() const;

  [[nodiscard]] int flush(int timeout_ms = patience_ms()) const;
  [[nodiscard]] int flush_to(const endpoint& to, int timeout_ms = patience_ms()) const;
  void cancel(const endpoint& to) const;
  void resume(const endpoint& to) const;
  rds_backlog backlog() const;
  rds_backlog backlog(const endpoint& to) const;

  /// Returns the descriptor of the event queue.
  int enable_events() const;
  rds_event next_event() const;
  /// Does not wait.
  std::optional<rds_event> try_next_event() const;

  template <class T>
  void set_option(int level, int option, const T& value) const {
    set_option_bytes(level, option, &value, sizeof value);
  }
  template <class T>
  T option(int level, int option) const {
    T value{};
    get_option_bytes(level, option, &value, sizeof value);
    return value;
  }
  /// SO_SNDTIMEO or SO_RCVTIMEO.
  void set_timeout(int option, std::chrono::milliseconds limit) const;

private:
  void set_option_bytes(int level, int option, const void* value, socklen_t length) const;
  void get_option_bytes(int level, int option, void* value, socklen_t length) const;
  std::optional<received_datagram> receive(int flags) const;

  int fd_;
};

endpoint destination_of(const rds_event& event);

} // namespace rdsd::harness
