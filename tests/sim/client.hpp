#pragma once

#include "api/channel/client/receive_queue.hpp"
#include "api/channel/client/send_queue.hpp"

#include <functional>
#include <string>
#include <vector>

namespace rdsd::sim {

/// What the kernel would keep for a socket's descriptors.
struct descriptor {
  std::array<std::uint32_t, 2> tokens{};
  bool has_ballast = false;
  bool closed = false;
  /// The node has let go of its end.
  bool dropped = false;
  std::function<void()> on_hang_up;
};

struct received {
  socket_id sender{};
  endpoint source;
  std::string payload;
};

/// A client socket on a real channel, whose descriptor is simulated. Its event queue is on.
class client final : public channel::node_line {
public:
  client(std::shared_ptr<channel::mapping> memory, std::function<bool()> ring);

  channel::header& state() const { return memory_->state(); }
  const channel::mapping& memory() const { return *memory_; }
  channel::send_queue& sending() { return sending_; }
  const std::shared_ptr<descriptor>& kernel() const { return kernel_; }
  bool is_bound() const { return state().is_bound != 0; }
  endpoint name() const { return state().bound.load(); }
  bool polls_readable() const { return kernel_->tokens[0] != 0; }
  bool polls_writable() const { return !kernel_->has_ballast; }

  /// As a call that may not wait.
  channel::admission send(const endpoint& to, std::string_view payload, std::uint64_t cookie = 0,
                          send_terms terms = {});
  std::optional<received> receive();
  /// The payloads of all that waits.
  std::vector<std::string> receive_all();
  /// All waiting events, each as in "acknowledged 2 up to 7", "no socket 8" or "writable".
  std::vector<std::string> events();
  /// What `events` has left out, each as in "down 10.0.0.2:0" or "closed 10.0.0.2:80 3".
  std::vector<std::string> notices();
  std::uint64_t outstanding() { return sending_.backlog_of({}).datagrams; }
  void set_buffers(std::uint32_t send_bytes, std::uint32_t receive_bytes);
  /// The channel stays readable, so that a test can see what became of things.
  void close();

  bool ring() override { return ring_(); }
  void add_ballast() override { kernel_->has_ballast = true; }
  std::uint32_t take_tokens(channel::token_kind kind, std::uint32_t count) override;
  std::uint32_t count_tokens(channel::token_kind kind) override {
    return kernel_->tokens.at(static_cast<std::size_t>(kind));
  }

private:
  std::shared_ptr<channel::mapping> memory_;
  std::function<bool()> ring_;
  std::shared_ptr<descriptor> kernel_ = std::make_shared<descriptor>();
  channel::send_queue sending_;
  channel::receive_queue receiving_;
  std::vector<std::string> notices_;
};

std::string to_string(outcome ending);

} // namespace rdsd::sim
