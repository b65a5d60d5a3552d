#pragma once

#include "api/control/keeper_protocol.hpp"

#include <map>
#include <memory>

namespace rdsd {

/// The descriptors behind one client socket. The daemon and one keeper each hold them.
struct kept_socket {
  unique_fd node_end;
  unique_fd channel;
  /// Empty until the client turns its events on.
  unique_fd events_node_end;
  unique_fd events_client_end;

  static constexpr std::size_t max_descriptors = 4;

  /// While any copy of the client's end is open, that stays in the client's epoll set.
  void close_events() {
    events_client_end.reset();
    events_node_end.reset();
  }

  /// These return 0 or an errno value.
  int send_events(int connection, socket_id id) const {
    return control::keeper::tell(connection,
                                 {.what = control::keeper::verb::hold_events, .socket = id},
                                 {events_node_end.get(), events_client_end.get()});
  }
  int send_all(int connection, socket_id id) const {
    const int error = control::keeper::tell(
        connection, {.what = control::keeper::verb::hold_socket, .socket = id},
        {node_end.get(), channel.get()});
    return error == 0 && events_node_end ? send_events(connection, id) : error;
  }
};

inline void send_token(const unique_fd& node_end) {
  const std::byte token{};
  send(node_end.get(), &token, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/// What either end of a keeper's connection has been given.
struct holdings {
  unique_fd journal;
  std::map<socket_id, std::shared_ptr<kept_socket>> sockets;

  /// Acts on the verbs that hold and drop, and ignores others.
  void take(const control::keeper::message& said, control::descriptors attached) {
    using control::keeper::verb;
    auto& [first, second] = attached;
    const auto known = sockets.find(said.socket);
    if (said.what == verb::hold_journal) {
      journal = std::move(first);
    } else if (said.what == verb::hold_socket && second) {
      sockets[said.socket] =
          std::make_shared<kept_socket>(kept_socket{std::move(first), std::move(second)});
    } else if (said.what == verb::hold_events && known != sockets.end()) {
      known->second->events_client_end = std::move(second);
      known->second->events_node_end = std::move(first);
    } else if (said.what == verb::drop && known != sockets.end()) {
      sockets.erase(known);
    }
  }
};

} // namespace rdsd
