#pragma once

#include "actors/events/board.hpp"
#include "actors/node/service_desk.hpp"
#include "transport/security/management_gate.hpp"

namespace rdsd {

/// The part of the events actor that serves subscribers at the service port. Each poll is one
/// exchange under the management key, and is held while there is nothing to tell.
class remote_feed {
public:
  /// `remind` should lead to a call of `review`.
  remote_feed(node_context& node, event_board& board, std::function<void()> remind)
      : node_(node), board_(board), timer_(*node.home, std::move(remind)) {}

  void take(const question& asked);
  /// For one that the board says is due.
  void answer(const subscriber& who);
  /// Answers the polls that have been held long enough, and forgets who has not come back.
  void review();

private:
  struct exchange {
    asker by;
    service_header header;
    std::uint64_t number = 0;
    rt::clock::time_point held_until;
  };

  void take_poll(exchange open, bool has_key, std::string_view bytes);
  void reply(const exchange& open, std::string bytes);
  void review_by(rt::clock::time_point when);

  node_context& node_;
  event_board& board_;
  management_gate gate_{static_cast<std::uint8_t>(service_kind::events)};
  std::map<subscriber, exchange> held_;
  rt::timer timer_;
  rt::clock::time_point review_at_;
};

} // namespace rdsd
