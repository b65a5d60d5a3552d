#pragma once

#include "api/control/local_node.hpp"
#include "api/control/protocol.hpp"

#include <sys/un.h>

#include <chrono>
#include <string>

namespace rdsd::control {

/// Fails if `path` is too long for a Unix socket.
result<sockaddr_un> unix_address(const std::string& path);

struct answer {
  reply content;
  descriptors attached;
  /// Keeps the daemon from emptying an attached report while it is read.
  unique_fd connection;
};

/// A client's connection to its daemon.
class daemon_connection {
public:
  /// To the node at `path`, or with an empty one to an embedded node or else the first daemon that
  /// discovery finds. Fails with ENETDOWN if there is none. A `patience` of 0 waits for a daemon
  /// that is stopped for ever.
  static result<daemon_connection> open(const std::string& path = {},
                                        std::chrono::seconds patience = {});

  /// Fails with the daemon's own error, if it replies with one. A socket is `shown` only to a
  /// daemon of the user whose daemon made it.
  result<answer> ask(const request& question, int shown = -1, std::string_view body = {}) const;
  /// The same for the last request, whose answer takes the connection over.
  result<answer> ask_last(const request& question, int shown = -1, std::string_view body = {}) &&;
  /// The two halves of `ask`, for a caller that waits for `fd` in between.
  result<> send_request(const request& question, int shown = -1, std::string_view body = {}) const;
  result<answer> take_answer(verb what) const;

  int fd() const { return socket_.get(); }
  const std::string& path() const { return path_; }
  /// Empty unless the node is embedded in this process.
  const std::shared_ptr<local_node>& embedded() const { return embedded_; }

private:
  /// Fails if the request would put a socket into the hands of another user.
  result<> check_owner(verb what, int shown) const;

  daemon_connection(unique_fd socket, std::string path, std::shared_ptr<local_node> embedded = {})
      : socket_(std::move(socket)), path_(std::move(path)), embedded_(std::move(embedded)) {}

  unique_fd socket_;
  std::string path_;
  std::shared_ptr<local_node> embedded_;
};

/// One request on a connection of its own, which no thread or forked child can disturb.
result<answer> ask_daemon(const std::string& path, const request& question, int shown = -1,
                          std::string_view body = {});

} // namespace rdsd::control
