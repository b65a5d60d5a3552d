#pragma once

#include "api/base/address.hpp"
#include "api/base/datagram.hpp"
#include "api/base/unique_fd.hpp"

#include <array>
#include <span>
#include <type_traits>

/// What clients and their daemon say on its Unix socket, which is of type SOCK_SEQPACKET. Each
/// request but `ring` gets one reply, and a connection has one request open at a time.
namespace rdsd::control {

/// Every version begins its messages with this number, and keeps the layout of `reply`.
inline constexpr std::uint32_t protocol_version = 1;

enum class verb : std::uint32_t {
  /// The doorbell of the socket with `cookie`.
  ring = 1,
  /// Replies with a new socket's descriptor and its channel.
  open = 2,
  // These three come with the socket's descriptor, which proves that the client has it.
  bind = 3,
  share_channel = 4,
  share_events = 5,
  /// Replies with the address that best reaches `where`.
  source_for = 6,
  /// Replies with a file of JSON. Like that of `kernel_info`, it is emptied when the connection
  /// ends or has its next request.
  status = 7,
  /// Breaks the links to `where`, or all if that is the wildcard. Replies with how many.
  reset_links = 8,
  /// The daemon exits, as it does on SIGTERM.
  stop = 9,
  // For the link whose id is `cookie`, or with 0 those that have `address` at one end. A rail with
  // that address keeps the mode for later links. They reply with how many links and rails there
  // are.
  enable_links = 10,
  drain_links = 11,
  disable_links = 12,
  probe_links = 13,
  /// Replies with a file that holds the array of the RDS_INFO_* option `port`, and with the size of
  /// an element.
  kernel_info = 14,
  /// As SIGHUP. Replies once the settings are in force, with how many links that has closed, and
  /// with a text that says what has changed.
  reload = 15,
  /// The body is a request to the management agent. Replies with a file of JSON, as `status` does.
  manage = 16,
  /// After its reply the connection carries only the polls and batches of api/base/event_feed.hpp.
  watch_events = 20,
  // These three come with the socket's descriptor, and with an encoded registration or else a name
  // as their body.
  register_name = 24,
  unregister_name = 25,
  /// Asks the node at `address`, for `cookie` milliseconds. The reply's text is the answer's bytes.
  resolve_over_sidr = 26,
  /// The body is the name of a traffic class. Replies with its number, if the client may use it.
  find_class = 30,
  /// Replies with a text: the class that the client is in if it chooses the number in `cookie`.
  name_class = 31,
};

/// A request with one of these verbs may have a body, which follows it in the same message.
constexpr bool takes_body(verb what) {
  return what >= verb::manage;
}
inline constexpr std::size_t max_body_bytes = 64U << 10;

/// In the `cookie` of a `bind`: only an address of an RDMA device will do.
inline constexpr std::uint64_t bind_needs_rdma = 1;
/// In the `cookie` of a `status`: list only the busiest sockets, and no connections.
inline constexpr std::uint64_t status_is_brief = 1;

struct request {
  std::uint32_t version = protocol_version;
  verb what{};
  std::uint64_t cookie = 0;
  ip_address address;
  std::uint32_t port = 0;
};

struct reply {
  std::uint32_t version = protocol_version;
  /// An errno value, or 0.
  std::int32_t error = 0;
  std::uint32_t count = 0;
  ip_address address;
  /// Says what the error was, or what `reload` did. It ends with a NUL.
  std::array<char, 480> text{};
};

static_assert(sizeof(request) == 40 && std::has_unique_object_representations_v<request>);
static_assert(sizeof(reply) == 512 && std::has_unique_object_representations_v<reply>);

using descriptors = std::array<unique_fd, 2>;

/// Sends one message with those of `attached` that are not negative. Returns 0 or an errno value.
int send_message(int socket, byte_view message, std::array<int, 2> attached, int flags);

/// Takes one message, and returns its whole size, which is 0 once the other end has closed.
result<std::size_t> receive_message(int socket, std::span<std::byte> message, descriptors& attached,
                                    int flags);

/// Sends `answer` with `ending` as its error, and does not wait. Returns 0 or an errno value.
int send_reply(int socket, reply answer, const failure& ending, const descriptors& attached);

/// Who connected, listened or made the pair at the other end. The pid is 0 if that process is not
/// in our namespace, and the ids are those of no user if the kernel does not know.
ucred peer_of(int socket);

/// The kernel's name for a socket, which is the same through every descriptor and never reused.
result<std::uint64_t> cookie_of(int socket);

/// The node's end of a client's descriptor has an abstract name that says where its daemon listens,
/// so that any process that comes to hold the descriptor can find it. Anybody may bind
/// such names, so part of it is random.
result<> name_node_end(int node_end, std::string_view daemon_path);
/// The path from that name, which is empty if it did not fit. ENOTSOCK if `fd` is not ours.
result<std::string> daemon_path_of(int fd);
/// Whether the other end has such a name. It allocates nothing.
bool has_node_end(int fd);

} // namespace rdsd::control
