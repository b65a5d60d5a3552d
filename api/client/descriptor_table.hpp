#pragma once

#include "api/client/client_socket.hpp"

/// From descriptor numbers to this process's sockets. A lookup takes no lock.
namespace rdsd::client {

struct table_entry;

/// Keeps a socket, and its descriptor, open for the length of a call.
class socket_lease {
public:
  /// Empty if `fd` is not in the table.
  explicit socket_lease(int fd);
  socket_lease(const socket_lease&) = delete;
  socket_lease& operator=(const socket_lease&) = delete;
  ~socket_lease();

  explicit operator bool() const { return socket_ != nullptr; }
  client_socket& operator*() const { return *socket_; }

private:
  table_entry* entry_ = nullptr;
  client_socket* socket_ = nullptr;
};

/// Asks the daemon for a new socket, and returns its descriptor, which is closed on exec.
result<int> open_socket();

/// Enters a descriptor that came by dup, exec or SCM_RIGHTS.
result<> attach_socket(int fd);

/// Closes `fd` as soon as no call is using it.
result<> close_socket(int fd);

} // namespace rdsd::client
