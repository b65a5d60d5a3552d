#pragma once

#include "api/channel/client/receive_queue.hpp"
#include "api/channel/client/send_queue.hpp"
#include "api/client/doorbell.hpp"

namespace rdsd::client {

/// One descriptor of a socket, with this process's view of its channel. It does not own `fd`.
class client_socket final : public channel::node_line {
public:
  client_socket(int fd, std::shared_ptr<channel::mapping> memory, std::shared_ptr<doorbell> bell)
      : fd_(fd), memory_(std::move(memory)), state_(memory_->state()), bell_(std::move(bell)),
        sending_(*memory_, *this), receiving_(*memory_, *this) {}
  client_socket(const client_socket&) = delete;
  client_socket& operator=(const client_socket&) = delete;
  ~client_socket() override;

  int fd() const { return fd_; }
  /// Whether `fd()` still leads to this socket. Asks the kernel.
  bool has_descriptor() const {
    const auto cookie = control::cookie_of(fd_);
    return cookie && *cookie == state().cookie;
  }
  /// Gives calls in progress another descriptor of the socket, or -1.
  void move_to(int fd) { fd_ = fd; }
  channel::header& state() const { return state_; }
  const std::shared_ptr<channel::mapping>& memory() const { return memory_; }
  bool is_compatible() const { return channel::is_compatible(state_); }
  channel::send_queue& sending() { return sending_; }
  channel::receive_queue& receiving() { return receiving_; }

  std::optional<endpoint> bound() const {
    return state().is_bound != 0 ? std::optional{state().bound.load()} : std::nullopt;
  }
  std::optional<endpoint> peer() const;
  /// Zeroes if there is none.
  channel::shared_endpoint::words packed_peer() const {
    for (;;) {
      const auto connects = state().connects.load();
      const auto found = state().peers[connects % 2].packed();
      if (state().connects.load() == connects)
        return connects == 0 ? channel::shared_endpoint::words{} : found;
    }
  }

  control::node_driver* driver() const { return bell_->driver(); }
  const std::string& daemon_path() const { return bell_->daemon_path(); }
  /// A request about this socket. `detail` goes as its `cookie`.
  result<control::answer> ask(control::verb what, const endpoint& where = {},
                              std::uint64_t detail = 0, std::string_view body = {}) const;
  /// The event descriptor, which is fetched on first use.
  result<int> event_fd();

  /// Asks the kernel. A socket that was closed under a call is not, so that its wait gives EBADF.
  bool is_nonblocking();
  /// What it said the last time.
  bool was_nonblocking() const { return nonblocking_.load(std::memory_order_relaxed); }
  /// Asks the kernel whether the node has let go of the socket.
  bool has_hung_up();
  /// Whether that is known. It asks only if a send would need a system call anyway, to ring.
  bool is_known_dead() {
    return dead_.load(std::memory_order_relaxed) ||
           (state_.doorbell.load(channel::relaxed) != 0 && has_nobody_to_ring());
  }

  bool ring() override;
  void add_ballast() override;
  void arm_writable_edge() override;
  std::uint32_t take_tokens(channel::token_kind kind, std::uint32_t count) override;
  std::uint32_t count_tokens(channel::token_kind kind) override;

  /// See compatible/wake_up.hpp.
  std::atomic<bool> has_passed_wake_up{false};
  /// For the table of descriptors.
  client_socket* next_displaced = nullptr;

private:
  bool has_nobody_to_ring();
  int fd_of(channel::token_kind kind) const {
    return kind == channel::token_kind::datagrams ? fd_.load() : event_fd_.load();
  }

  std::atomic<int> fd_;
  std::atomic<int> event_fd_{-1};
  std::atomic<bool> dead_{false};
  std::atomic<bool> nonblocking_{true};
  std::shared_ptr<channel::mapping> memory_;
  channel::header& state_;
  std::shared_ptr<doorbell> bell_;
  channel::send_queue sending_;
  channel::receive_queue receiving_;
};

} // namespace rdsd::client
