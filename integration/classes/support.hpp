#pragma once

#include "integration/config/configured.hpp"
#include "integration/harness/cluster.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

namespace rdsd::harness {

/// 0 or an errno value.
inline int try_class(const client& socket, std::string_view name) {
  return error_of(rds_setsockopt(socket.fd(), SOL_RDS, RDSD_CLASS, name.data(),
                                 static_cast<socklen_t>(name.size())));
}

inline std::string class_of(const client& socket) {
  std::array<char, RDSD_MAX_CLASS_NAME + 1> name{};
  socklen_t length = name.size();
  checked(rds_getsockopt(socket.fd(), SOL_RDS, RDSD_CLASS, name.data(), &length), "RDSD_CLASS");
  return {name.data(), length - 1};
}

inline client socket_in(const node& home, std::string_view name, std::uint16_t port = 0) {
  client made{home, port};
  if (try_class(made, name) != 0)
    throw std::runtime_error{rds_last_error()};
  return made;
}

/// A field of the class's row in the status.
inline std::uint64_t class_figure(const node& home, const std::string& name,
                                  const std::string& field) {
  const auto now = home.status();
  for (const auto& row : now.at("classes"))
    if (row.at("name") == name)
      return row.at(field);
  throw std::runtime_error{"the status has no class " + name};
}

inline void await_class_figure(const node& home, const std::string& name, const std::string& field,
                               std::uint64_t at_least) {
  wait_for(field + " of " + name, [&] { return class_figure(home, name, field) >= at_least; });
}

/// Waits for a link with this mark to carry a connection.
inline void await_marked_link(const node& home, unsigned dscp) {
  wait_for("a connection on a link with DSCP " + std::to_string(dscp), [&] {
    const auto now = home.status();
    return std::ranges::any_of(now.at("links"), [&](const nlohmann::json& link) {
      return link.at("dscp") == dscp && link.at("state") == "active";
    });
  });
}

} // namespace rdsd::harness
