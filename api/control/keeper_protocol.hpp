#pragma once

#include "api/control/protocol.hpp"

#include <sys/un.h>

#include <chrono>
#include <vector>

/// What is said to a keeper. Each listens on a SOCK_SEQPACKET socket in a private folder beside its
/// daemon's control socket. A keeper may be older than the daemon, so verbs are only ever added.
namespace rdsd::control::keeper {

enum class verb : std::uint32_t {
  // Daemon to keeper, and back again in a hand-over. Descriptors are safe once they are sent.
  hold_journal = 1,
  /// With the node's end of the socket, and its channel.
  hold_socket = 2,
  /// With the node's and the client's end of the socket's event descriptor, or to close them with
  /// none.
  hold_events = 3,
  drop = 4,
  /// From a new daemon. The keeper repeats all that it holds, and ends with `handed_over`.
  hand_over = 5,
  handed_over = 6,
  quit = 7,
};

struct message {
  verb what{};
  std::uint32_t unused = 0;
  /// In `handed_over`: how many sockets the keeper has room for.
  std::uint64_t capacity = 0;
  socket_id socket{};
};
static_assert(sizeof(message) == 24 && std::has_unique_object_representations_v<message>);

std::string folder_of(const std::string& daemon_path);

/// The address of `name` in the folder that `folder` has open, however long that folder's path is.
sockaddr_un address_in(int folder, const std::string& name);

struct found_keeper {
  /// Empty if it may live but could not be reached.
  unique_fd connection;
  std::string name;
};

/// Connections to all live keepers, on which a call fails after `patience`. Dead ones' files go.
std::vector<found_keeper> connect_all(const std::string& daemon_path,
                                      std::chrono::seconds patience);

/// The process of a keeper that has answered, as the kernel numbers it for us. 0 if it does not.
int pid_of(const std::string& daemon_path, const std::string& name);

/// Whether a keeper is there. Of another user's, only the folder can be seen.
bool is_present(const std::string& daemon_path);

/// Returns 0 or an errno value.
int tell(int connection, const message& what, std::array<int, 2> attached = {-1, -1});
/// Fails with EPIPE once the other end has closed.
result<message> hear(int connection, descriptors& attached, int flags);

} // namespace rdsd::control::keeper
