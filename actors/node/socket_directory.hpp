#pragma once

#include "actors/node_context.hpp"
#include "actors/partitions/roll.hpp"
#include "transport/protocol/port_table.hpp"

#include <set>

namespace rdsd {
namespace journal {
struct socket_image;
}

/// The part of the node actor that knows its sockets and their ports.
class socket_directory {
public:
  /// Lingering ones count too.
  static constexpr std::size_t max_sockets = 16384;

  explicit socket_directory(node_context& node)
      : node_(node), users_(node.settings.limits), roll_(node),
        review_timer_(*node.home, [this] { review_users(); }) {}

  void open(open_request request);
  /// Starts a socket that the journal has.
  socket_actor restore(const journal::socket_image& socket, open_request request);
  void bind(bind_request request);
  void share(share_request& request);
  /// As if every client had gone. No more are opened.
  void close_all();
  /// The client has gone, and the port is free: while the socket `lingers`, for its user alone.
  void release(socket_id id, bool lingers);
  void remove(socket_id id);
  /// Sends the sockets of one user, or of all, a `user_review` soon, but only so often.
  void review(std::optional<user_id> user);
  /// Tells each socket where the node's settings now put it. `waiting` is held until all have
  /// acted.
  void follow_partitions(const std::shared_ptr<void>& waiting);

  /// Each gives an empty handle if there is no such socket.
  socket_actor by_id(socket_id id) const;
  socket_actor by_cookie(std::uint64_t cookie) const;
  socket_actor by_port(const endpoint& destination) const;

  /// Each is empty if there is no such socket, or it is released.
  std::optional<socket_facts> facts_of(socket_id id) const;
  std::optional<socket_facts> facts_by_cookie(std::uint64_t cookie) const;
  /// Asks the kernel whether its client has gone.
  bool is_abandoned(socket_id id) const;

  /// Of one user, or of all.
  std::vector<socket_actor> all(std::optional<user_id> user) const;
  user_ledger& users() { return users_; }
  /// Null if there is no such socket.
  std::shared_ptr<user_account> account_of(socket_id id) const;
  /// `no_membership` unless there is such a socket, and it is bound.
  membership membership_of(socket_id id) const;
  std::vector<partition_status> describe_partitions() const;
  /// The class that a socket is in: the default one if there is no such socket.
  const class_rule& class_of(socket_id id) const;
  /// For a new flow of a socket that exists, and has this type of service.
  std::uint8_t connection_class(socket_id id, std::uint8_t tos);
  bool is_empty() const { return sockets_.empty(); }

private:
  struct entry {
    socket_actor actor;
    std::uint64_t cookie = 0;
    int pid = 0;
    /// Keepers hold the socket for as long as this lives.
    std::shared_ptr<client_line> line;
    user_claim seat;
    user_claim descriptors;
    bool released = false;
    std::optional<endpoint> bound;
    /// Binds that wait for this socket to notice that its client has gone.
    std::vector<bind_request> successors;
    /// For its choices of partition and class.
    std::weak_ptr<channel::mapping> memory;
    std::uint16_t partition = no_membership.partition();
    member_level level = member_level::none;

    std::uint8_t chosen_class() const;
    user_id user() const { return seat.account()->user(); }
  };

  /// Takes the request if its user is short of memory that a review may find.
  bool await_review(open_request& request);
  result<> admit(const open_request& request);
  entry& add(open_request request);
  /// Works out the standing of a socket that is bound, and notes it in its entry.
  standing grade(socket_id id);
  /// Whether a socket of another user still has datagrams to send from there.
  bool lingers_for_another(const endpoint& where, user_id user) const;
  std::optional<std::uint16_t> free_port(const ip_address& address, user_id user);
  void review_users();

  node_context& node_;
  std::map<socket_id, entry> sockets_;
  std::map<std::uint64_t, socket_id> cookies_;
  port_table ports_;
  std::set<std::pair<std::uint16_t, socket_id>> lingering_ports_;
  user_ledger users_;
  partition_roll roll_;
  std::map<user_id, user_review> under_review_;
  bool reviews_all_ = false;
  rt::timer review_timer_;
  bool is_closed_ = false;
};

} // namespace rdsd
