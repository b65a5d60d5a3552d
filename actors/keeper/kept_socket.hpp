#pragma once

#include "actors/keeper/shelf.hpp"
#include "actors/os/linger_guard.hpp"
#include "api/control/keeper_protocol.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <map>
#include <memory>

namespace rdsd {

/// The descriptors behind one client socket. The daemon and one keeper each hold them.
struct kept_socket {
  kept_socket(unique_fd end, unique_fd memfd)
      : node_end(std::move(end)), channel(std::move(memfd)) {}
  kept_socket(const kept_socket&) = delete;
  kept_socket& operator=(const kept_socket&) = delete;
  ~kept_socket() {
    close_promptly(node_end);
    close_events();
  }

  unique_fd node_end;
  unique_fd channel;
  /// Empty until the client turns its events on.
  unique_fd events_node_end;
  unique_fd events_client_end;
  /// In a daemon with many sockets, this has taken the place of `channel`.
  std::unique_ptr<shelved_file> shelved_channel;

  static constexpr std::size_t max_descriptors = 4;

  /// Empty, with errno set, if no descriptor is left.
  unique_fd copy_channel() const {
    return unique_fd{shelved_channel ? open(shelved_channel->path().c_str(), O_RDWR | O_CLOEXEC)
                                     : fcntl(channel.get(), F_DUPFD_CLOEXEC, 0)};
  }

  /// How much memory the channel takes.
  std::uint64_t channel_bytes() const {
    struct stat file{};
    const int failed = shelved_channel ? stat(shelved_channel->path().c_str(), &file)
                                       : fstat(channel.get(), &file);
    return failed != 0 ? 0 : static_cast<std::uint64_t>(file.st_blocks) * 512;
  }

  /// While any copy of the client's end is open, that stays in the client's epoll set.
  void close_events() {
    events_client_end.reset();
    close_promptly(events_node_end);
  }

  /// These return 0 or an errno value.
  int send_events(int connection, socket_id id) const {
    return control::keeper::tell(connection,
                                 {.what = control::keeper::verb::hold_events, .socket = id},
                                 {events_node_end.get(), events_client_end.get()});
  }
  int send_all(int connection, socket_id id) const {
    const auto fetched = shelved_channel ? copy_channel() : unique_fd{};
    if (shelved_channel && !fetched)
      return errno;
    const int error = control::keeper::tell(
        connection, {.what = control::keeper::verb::hold_socket, .socket = id},
        {node_end.get(), (fetched ? fetched : channel).get()});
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
      sockets[said.socket] = std::make_shared<kept_socket>(std::move(first), std::move(second));
    } else if (said.what == verb::hold_events && known != sockets.end()) {
      known->second->close_events();
      known->second->events_client_end = std::move(second);
      known->second->events_node_end = std::move(first);
    } else if (said.what == verb::drop && known != sockets.end()) {
      sockets.erase(known);
    }
  }
};

} // namespace rdsd
