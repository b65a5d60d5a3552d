#pragma once

#include "api/channel/client/send_queue.hpp"

namespace rdsd::client {

/// A claim or a borrowed datagram, between the call that got it and the one that ends it.
struct holding {
  /// The payload, by which the program names it.
  const void* data = nullptr;
  /// Keeps that mapped. It is declared before the pins, which must go first.
  std::shared_ptr<channel::mapping> memory;
  int fd = -1;
  /// One of these is empty.
  channel::claim claimed;
  channel::pin borrowed;
};

/// The calling thread's. They end with it, and a forked child has none.
class holdings {
public:
  /// The kernel tells of no more than 2048 robust locks when a thread dies.
  static constexpr std::size_t most = 1024;

  static holdings& of_this_thread();

  /// Returns whether there is room for one more. `add` then cannot fail.
  bool make_room();
  void add(holding held) { held_.push_back(std::move(held)); }
  /// Null if there is none.
  holding* find(const void* data);
  void remove(holding& held);
  void disown();

private:
  std::vector<holding> held_;
};

} // namespace rdsd::client
