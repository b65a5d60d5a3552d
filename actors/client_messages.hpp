#pragma once

#include "actors/handles.hpp"
#include "actors/link_messages.hpp"
#include "actors/node/user_ledger.hpp"
#include "actors/status.hpp"
#include "api/base/unique_fd.hpp"

#include <map>
#include <memory>
#include <optional>
#include <variant>

/// Messages on behalf of local clients and operators. Include messages.hpp.
namespace rdsd {

class client_line;
struct socket_inheritance;
namespace channel {
class mapping;
}

/// The answer to any request of a client.
struct request_done {
  failure error{EBADF, "the socket is closed"};
  ip_address address;
  unique_fd attachment;
};

/// Session -> node: serve this new channel.
struct open_request {
  std::shared_ptr<channel::mapping> memory;
  std::shared_ptr<client_line> line;
  socket_id socket{};
  /// The kernel's name for the client's descriptor.
  std::uint64_t cookie = 0;
  int pid = 0;
  rt::envelope<request_done> reply;
  user_id user = 0;
  /// These two are set by the node.
  user_claim memory_claim;
  bool has_awaited_review = false;
  /// Set for a socket that an earlier daemon served.
  std::shared_ptr<socket_inheritance> inheritance;
};

/// Session -> node.
struct bind_request {
  std::uint64_t cookie = 0;
  endpoint where;
  rt::envelope<request_done> reply;
  /// Only an address of an RDMA device will do.
  bool needs_rdma = false;
  binder by;
};

/// Node -> socket.
struct port_granted {
  endpoint where;
  rt::envelope<request_done> reply;
  bool has_rdma = false;
  standing place;
};

/// Node -> each socket that is bound, when the partitions have changed.
struct standing_changed {
  standing place;
  /// What waits for the last socket and connection to have acted on that.
  std::shared_ptr<void> waiting;
};

enum class shared_descriptor : std::uint8_t { channel, events };

/// Session -> node: a descriptor of the socket with this cookie.
struct share_request {
  std::uint64_t cookie = 0;
  shared_descriptor which = shared_descriptor::channel;
  rt::envelope<request_done> reply;
};

/// Session -> node: which of its addresses best reaches this one?
struct source_request {
  ip_address destination;
  rt::envelope<request_done> reply;
};

/// Session -> node -> socket: the client has written to a channel that nobody was polling.
struct doorbell {
  std::uint64_t cookie = 0;
};

struct channel_ready {};
struct hung_up {};
struct linger_expired {};
struct deadline_passed {};
struct measure_due {};

/// To the node: a user's memory has become short or ceased to be, or a doorbell was rung in vain.
struct review_wanted {
  /// Empty for all users.
  std::optional<user_id> user;
};

/// Node -> each socket of that user: give memory back or stop taking more, and look at the channel.
struct user_review {
  /// What waits for the last of the user's sockets to have done so.
  std::vector<std::shared_ptr<void>> waiting;
};

/// Socket -> node: it is closed, and has asked for every route that it still needs.
struct port_released {
  socket_id socket{};
  std::uint16_t port = 0;
  /// Who has delivered to it, and by which address those of this node knew it.
  std::vector<connection_key> connections;
  std::vector<std::pair<socket_id, ip_address>> local_senders;
  /// How many datagrams it left unread, by source address and sending socket.
  std::map<std::pair<ip_address, socket_id>, std::uint32_t> unread;
  /// It still has datagrams to send from the port.
  bool lingers = false;
};

struct socket_ended {
  socket_id socket{};
  /// Empty if it was closed first. Were the port released alone, a crash could leave it so for
  /// good.
  port_released farewell;
};

/// Session -> node, as a client connects and leaves.
struct session_change {
  bool opened = false;
};

struct idle_check {};
/// To the node: close every socket, and stop when they are done lingering.
struct drain {};

/// One actor's part of the status. It stays empty if the actor has ended.
struct status_part {
  std::variant<std::monostate, socket_status, connection_status, peer_status, std::vector<rail>,
               std::vector<user_status>, std::vector<partition_status>,
               std::shared_ptr<const events_status>, std::vector<service_status>>
      content;
};

struct status_query {
  rt::envelope<status_part> reply;
  /// How many of its queued datagrams a socket lists, each way.
  std::uint32_t datagrams_listed = 0;
};

/// Node -> whoever asked: how many answers to wait for. Some may have arrived before this.
struct answers_due {
  std::size_t count = 0;
};

/// To the node: have each actor send its part to `collector`.
struct status_request {
  rt::actor_of<status_part> collector;
  rt::envelope<answers_due> due;
  /// How many queued datagrams all sockets together may list, each way.
  std::uint32_t datagrams_listed = 0;
  /// If set, nothing is said of other users and their sockets.
  std::optional<user_id> only_user;
  bool lists_services = false;
};

/// To the node: carry out the order, and have each link group tell `collector`.
struct steer_request {
  link_order order;
  rt::actor_of<reset_done> collector;
  rt::envelope<answers_due> due;
};

/// To the node: every loop has new settings. Have each link group act on them and tell `collector`.
struct settings_changed {
  rt::actor_of<reset_done> collector;
  rt::envelope<answers_due> due;
};

/// To the node: have the link group of `peer`, or each one, break its links and tell `collector`.
struct reset_request {
  std::optional<ip_address> peer;
  rt::actor_of<reset_done> collector;
  rt::envelope<answers_due> due;
};

} // namespace rdsd
