#pragma once

#include "api/channel/receive_queue.hpp"
#include "api/channel/send_queue.hpp"
#include "api/client/doorbell.hpp"

namespace rdsd::client {

/// One descriptor of a socket, with this process's view of its channel. It does not own `fd`.
class client_socket final : public channel::node_line {
public:
  client_socket(int fd, std::shared_ptr<channel::mapping> memory, std::shared_ptr<doorbell> bell)
      : fd_(fd), memory_(std::move(memory)), bell_(std::move(bell)), sending_(*memory_, *this),
        receiving_(*memory_, *this) {}
  client_socket(const client_socket&) = delete;
  client_socket& operator=(const client_socket&) = delete;
  ~client_socket() override;

  int fd() const { return fd_; }
  channel::header& state() const { return memory_->state(); }
  channel::send_queue& sending() { return sending_; }
  channel::receive_queue& receiving() { return receiving_; }

  std::optional<endpoint> bound() const {
    return state().is_bound != 0 ? std::optional{state().bound.load()} : std::nullopt;
  }
  std::optional<endpoint> peer() const;

  /// A request about this socket.
  result<control::answer> ask(control::verb what, const endpoint& where = {}) const;
  /// The event descriptor, which is fetched on first use.
  result<int> event_fd();

  bool is_nonblocking() const;
  /// Asks the kernel whether the node has let go of the socket.
  bool has_hung_up();
  /// Whether an earlier call found that out.
  bool is_known_dead() const { return dead_.load(std::memory_order_relaxed); }

  bool ring() override;
  void add_ballast() override;
  void arm_writable_edge() override;
  std::uint32_t take_tokens(channel::token_kind kind, std::uint32_t count) override;
  std::uint32_t count_tokens(channel::token_kind kind) override;

private:
  int fd_of(channel::token_kind kind) const {
    return kind == channel::token_kind::datagrams ? fd_ : event_fd_.load();
  }

  int fd_;
  std::atomic<int> event_fd_{-1};
  std::atomic<bool> dead_{false};
  std::shared_ptr<channel::mapping> memory_;
  std::shared_ptr<doorbell> bell_;
  channel::send_queue sending_;
  channel::receive_queue receiving_;
};

} // namespace rdsd::client
