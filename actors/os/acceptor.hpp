#pragma once

#include "actors/runtime/loop.hpp"

#include <optional>

namespace rdsd {

/// Takes the connections that arrive at a listening socket.
class acceptor {
public:
  /// The descriptors that `on_arrival` gets are non-blocking. While the process has none left,
  /// arrivals are shown to `on_refusal` and closed; without that they wait.
  acceptor(rt::loop& home, unique_fd listener, std::function<void(unique_fd)> on_arrival,
           std::function<void(const unique_fd&)> on_refusal = {});
  acceptor(const acceptor&) = delete;
  acceptor& operator=(const acceptor&) = delete;
  ~acceptor();

  int descriptor() const { return listener_.get(); }
  void accept_all() {
    while (accept_some())
      continue;
  }

private:
  /// Returns whether there may be more.
  bool accept_some();
  /// Returns 0 or an errno value.
  int refuse_one();
  void keep_a_spare();

  unique_fd listener_;
  std::function<void(unique_fd)> on_arrival_;
  std::function<void(const unique_fd&)> on_refusal_;
  /// Holds a number for an arrival that is to be refused.
  unique_fd spare_;
  std::optional<rt::watch> watch_;
  rt::timer pause_;
  bool is_short_ = false;
};

} // namespace rdsd
