#pragma once

#include "api/channel/layout.hpp"

namespace rdsd::channel {

enum class token_kind : std::uint8_t { datagrams, events };

/// What a client needs the kernel for. The queues call it only when memory alone will not do.
class node_line {
public:
  virtual ~node_line() = default;

  /// Wakes the node. Returns whether it could be reached.
  virtual bool ring() = 0;
  /// Makes the socket poll unwritable.
  virtual void add_ballast() = 0;
  /// Leaves it writable, but sees that edge-triggered epoll reports the node's next drain.
  virtual void arm_writable_edge() {}
  /// Takes up to `count` tokens without waiting, and returns how many it got.
  virtual std::uint32_t take_tokens(token_kind kind, std::uint32_t count) = 0;
  virtual std::uint32_t count_tokens(token_kind kind) = 0;
};

/// Call it after a sequentially consistent write that the node should see. The node arms the
/// doorbell and then looks once more, so one of the two notices the other. The bell is rung before
/// it is disarmed, so that a client that dies in between leaves nobody unheard.
inline void notify_node(header& state, node_line& line) {
  if (auto armed = state.doorbell.load(); armed != 0 && line.ring()) [[unlikely]]
    state.doorbell.compare_exchange_strong(armed, 0);
}

inline void ask_node(header& state, node_line& line, request what) {
  state.requests.fetch_or(what);
  notify_node(state, line);
}

} // namespace rdsd::channel
