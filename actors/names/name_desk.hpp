#pragma once

#include "actors/names/name_registry.hpp"
#include "actors/node/service_desk.hpp"
#include "actors/node/socket_directory.hpp"

namespace rdsd {
namespace journal {
class image;
}

/// The part of the node actor that keeps service names, and answers lookups. Only the first loop's
/// log has names.
class name_desk {
public:
  name_desk(node_context& node, socket_directory& sockets, service_desk& questions);
  name_desk(const name_desk&) = delete;
  name_desk& operator=(const name_desk&) = delete;

  /// Call it once the sockets are restored.
  void restore(const journal::image& past);
  void on(name_request& request);
  void on(const sidr_query& query);
  /// The socket's client has gone. The journal infers that its names have.
  void forget(socket_id socket) { registry_.forget(socket); }
  /// Of one user, or of all.
  std::vector<service_status> describe(std::optional<user_id> user) const;

private:
  result<> add(const socket_facts& socket, std::string_view registration);
  result<> remove(socket_id socket, std::string_view name);
  result<> ask_over_sidr(const socket_facts& socket, name_request& request);
  void hear(const question& asked);
  name_answer answer(byte_view query, const ip_address& asked, membership asker);
  /// Counts an answer, and raises its event if it has one.
  void note(const name_answer& given, const ip_address& from, const ip_address& asked,
            membership asker);
  /// Drops the name from sockets that have yet to notice that their client has gone.
  void sweep(std::uint16_t partition, const std::string& name);

  node_context& node_;
  socket_directory& sockets_;
  name_registry registry_;
};

} // namespace rdsd
