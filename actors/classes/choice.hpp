#pragma once

#include "api/base/result.hpp"
#include "transport/protocol/classes/class_table.hpp"

/// Which class a socket is in. A client can write any number into its channel, so the node asks
/// these rules each time that it uses one.
namespace rdsd {

/// The class that a socket of `user` is in if it has chosen this number: the default one, unless a
/// class has the number and admits the user.
const class_rule& class_for_user(const class_table& table, std::uint8_t chosen, std::uint32_t user);

struct class_verdict {
  /// For the connection's key.
  std::uint8_t number = 0;
  /// The number of the class that did not admit the user, or 0.
  std::uint8_t denied = 0;
};

/// As in Linux, a type of service that is no class has a connection of its own only on a node with
/// RDMA.
class_verdict class_for_flow(const class_table& table, std::uint8_t chosen, std::uint8_t tos,
                             bool has_rdma, std::uint32_t user);

/// The number of the class with this name. ENOENT if there is none, and EACCES if it is not for
/// `user`.
result<std::uint8_t> find_class(const class_table& table, std::string_view name,
                                std::uint32_t user);

} // namespace rdsd
