#pragma once

#include "actors/node_context.hpp"
#include "transport/protocol/port_table.hpp"

namespace rdsd {
namespace journal {
struct socket_image;
}

/// The part of the node actor that knows its sockets and their ports.
class socket_directory {
public:
  /// Lingering ones count too.
  static constexpr std::size_t max_sockets = 16384;

  explicit socket_directory(node_context& node) : node_(node) {}

  void open(open_request request);
  /// Starts a socket that the journal has.
  socket_actor restore(const journal::socket_image& socket, open_request request);
  void bind(bind_request request);
  void share(share_request& request);
  /// As if every client had gone. No more are opened.
  void close_all();
  /// The client has gone, and the port is free. The socket may linger.
  void release(socket_id id);
  void remove(socket_id id);

  /// Each gives an empty handle if there is no such socket.
  socket_actor by_id(socket_id id) const;
  socket_actor by_cookie(std::uint64_t cookie) const;
  socket_actor by_port(const endpoint& destination) const;

  std::vector<socket_actor> all() const;
  bool is_empty() const { return sockets_.empty(); }

private:
  struct entry {
    socket_actor actor;
    std::uint64_t cookie = 0;
    int pid = 0;
    /// Keepers hold the socket for as long as this lives.
    std::shared_ptr<client_line> line;
    bool released = false;
    std::optional<endpoint> bound;
    /// Binds that wait for this socket to notice that its client has gone.
    std::vector<bind_request> successors;
  };

  entry& add(open_request request);

  node_context& node_;
  std::map<socket_id, entry> sockets_;
  std::map<std::uint64_t, socket_id> cookies_;
  port_table ports_;
  bool is_closed_ = false;
};

} // namespace rdsd
