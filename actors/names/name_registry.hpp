#pragma once

#include "actors/user_limits.hpp"
#include "api/base/service_name.hpp"

#include <functional>
#include <map>
#include <tuple>

namespace rdsd {

/// What does not change in a socket once it is bound.
struct name_holder {
  socket_id socket{};
  user_id user = 0;
  endpoint bound;
  std::uint16_t partition = default_partition;
};

/// A node's names. Each partition has its own. There a name has one socket for IPv4 and one for
/// IPv6, which are of one user.
class name_registry {
public:
  static constexpr std::size_t max_per_socket = 64;
  static constexpr std::size_t max_per_user = 4096;
  static constexpr std::size_t max_per_node = 65536;

  struct entry {
    name_holder holder;
    name_registration terms;
  };
  /// The partition, the name, and whether the socket is IPv6's.
  using key = std::tuple<std::uint16_t, std::string, bool>;

  /// Registers a name, or replaces the socket's own terms for it. Gives the socket from which it
  /// was taken over, if there was one. A failure changes nothing.
  result<std::optional<socket_id>> add(const name_holder& holder, name_registration terms);
  /// Returns whether the socket had the name.
  bool remove(socket_id socket, const std::string& name);
  /// Removes all of the socket's names.
  void forget(socket_id socket);

  /// The sockets that have the name in that partition.
  std::vector<socket_id> holders(std::uint16_t partition, const std::string& name) const;
  /// For one who has asked at the node's address `asked`. The class is left to the caller.
  name_answer look_up(const std::string& name, const ip_address& asked, membership asker,
                      const std::function<membership(socket_id)>& membership_now) const;
  const std::map<key, entry>& entries() const { return entries_; }

private:
  result<> check_room(const name_holder& holder, bool replaces_one) const;

  std::map<key, entry> entries_;
  std::map<socket_id, std::map<std::string, key>> by_socket_;
  std::map<user_id, std::size_t> per_user_;
};

} // namespace rdsd
