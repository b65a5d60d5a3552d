#pragma once

#include "actors/node_context.hpp"

namespace rdsd {
namespace channel {
struct header;
}

/// The part of a socket actor that knows its standing. It turns away what may not reach the socket,
/// and counts for its partition. Until it is given a standing, the socket is a member of nothing.
class partition_gate {
public:
  /// `user` and `pid` are the socket's opener, for events.
  partition_gate(node_context& node, socket_id id, user_id user, int pid)
      : node_(node), id_(id), user_(user), pid_(static_cast<std::uint32_t>(pid)) {}

  /// Also shows it to the client.
  void set(standing next, channel::header& state);
  membership member() const { return member_; }
  void describe(socket_status& status) const;

  /// Flags the segments that the socket may not have, and adds their refusal to the journal for the
  /// caller to commit. Returns whether there are any.
  bool screen(delivery& parcel);
  /// If it returns false, all that is offered has been counted as refused.
  bool admits(const local_offer& parcel);

  void count_delivered(std::uint64_t datagrams, std::uint64_t bytes) {
    count(partition_counter::datagrams_delivered, datagrams);
    count(partition_counter::bytes_delivered, bytes);
  }
  void count_sent(const settlement& settled);
  /// For a refusal that no socket of this node has made.
  void note_refused_abroad(const endpoint& from, const endpoint& to, std::uint64_t datagrams);

private:
  void count(partition_counter which, std::uint64_t amount) {
    if (standing_.meter)
      standing_.meter->add(which, amount);
  }
  void note_violation(const endpoint& from, membership sender, const endpoint& to,
                      std::uint64_t datagrams);
  void raise(const endpoint& own, const endpoint& other, membership sender, std::uint64_t datagrams,
             std::string_view why);

  node_context& node_;
  socket_id id_;
  user_id user_;
  std::uint32_t pid_;
  standing standing_;
  membership member_ = no_membership;
};

} // namespace rdsd
