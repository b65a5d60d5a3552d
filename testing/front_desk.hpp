#pragma once

#include "actors/control/client_door.hpp"
#include "api/control/protocol.hpp"
#include "testing/core/world.hpp"

#include <list>

namespace rdsd::sim {

/// Takes the client library's connections in place of the nodes' control sockets, and hands each to
/// a session of the node that it is for. It opens sockets itself, because one may not know its node
/// before it binds.
class front_desk {
public:
  /// `path` is where a process that has only a socket's descriptor is to ask.
  front_desk(world& nodes, std::string path);

  /// `node` is the one that the client is on, if any.
  void admit(unique_fd connection, std::optional<std::size_t> node);
  /// Passes on the requests whose node can take them. Returns whether there were any.
  bool serve();
  bool ring(std::uint64_t cookie);
  /// Tells the node's sockets, as its keeper would.
  void note_end_of_daemon(std::size_t node);
  bool has_datagrams_without_outcome() const;

private:
  struct visitor {
    unique_fd connection;
    std::optional<std::size_t> node;
  };

  struct known_socket {
    std::shared_ptr<channel::mapping> memory;
    /// It has expired once the node has dropped the socket.
    std::weak_ptr<client_line> line;
    std::optional<std::size_t> node;
    /// The same line, until the socket has a node.
    std::shared_ptr<client_line> unplaced;
  };

  /// These return false if the request has to wait.
  bool attend(visitor& client);
  bool attend_for_socket(visitor& client, const control::request& asked, known_socket& socket,
                         std::string_view body);
  bool hand_over(visitor& client, std::size_t node);

  bool is_serving(std::size_t node) const;
  result<control::descriptors> open(std::optional<std::size_t> node);
  void place(known_socket& socket, std::size_t node);

  world& nodes_;
  std::string path_;
  keepers descriptors_;
  /// Each running daemon's, from its first client on.
  std::vector<std::unique_ptr<client_door>> doors_;
  std::list<visitor> visitors_;
  /// By cookie.
  std::map<std::uint64_t, known_socket> sockets_;
  std::vector<char> request_room_;
};

} // namespace rdsd::sim
