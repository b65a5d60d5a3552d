#pragma once

#include "api/channel/token_gate.hpp"

#include <chrono>
#include <functional>

namespace rdsd::channel {

/// When the node makes a socket's descriptor readable. A lone datagram that a polling call is about
/// to take needs no token, which saves a system call on each side of a round trip. The token is
/// only put off, since that call may have been stopped or killed.
class arrival_signal {
public:
  static constexpr std::chrono::milliseconds longest_delay{1};

  arrival_signal(receive_side& side, std::function<void()> send_token)
      : side_(side), send_token_(std::move(send_token)) {}

  /// For a new daemon, whose predecessor may have put a token off or died in sending it.
  void take_over() {
    repair_token(side_.token, std::ref(send_token_));
    catch_up();
  }

  /// After datagrams were published. If it returns false, call `catch_up` within `longest_delay`.
  [[nodiscard]] bool announce() {
    const bool awaited = side_.has_poller != 0 && side_.has_poller.exchange(0) != 0;
    if (awaited && side_.tail - side_.head.place.load().index <= 1)
      return false;
    if (side_.token.wants_repeats.load(relaxed) != 0 && !side_.is_empty())
      repeat_token(side_.token, std::ref(send_token_));
    else
      catch_up();
    return true;
  }

  void catch_up() {
    if (!side_.is_empty() || side_.has_news())
      raise_token(side_.token, std::ref(send_token_));
  }

private:
  receive_side& side_;
  std::function<void()> send_token_;
};

} // namespace rdsd::channel
