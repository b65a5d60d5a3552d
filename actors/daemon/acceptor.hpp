#pragma once

#include "actors/runtime/loop.hpp"

namespace rdsd {

/// Takes the connections that arrive at a listening socket.
class acceptor {
public:
  /// The descriptors that `on_arrival` gets are non-blocking.
  acceptor(rt::loop& home, unique_fd listener, std::function<void(unique_fd)> on_arrival);

  int descriptor() const { return listener_.get(); }
  void accept_all() {
    while (accept_some())
      continue;
  }

private:
  /// Returns whether there may be more.
  bool accept_some();

  unique_fd listener_;
  std::function<void(unique_fd)> on_arrival_;
  rt::watch watch_;
  rt::timer pause_;
  bool is_short_ = false;
};

} // namespace rdsd
