#include "actors/socket_directory.hpp"

#include "actors/client_line.hpp"
#include "actors/runtime/log.hpp"
#include "actors/socket.hpp"
#include "transport/journal/log.hpp"

#include <fmt/core.h>

namespace rdsd {

void socket_directory::open(open_request request) {
  if (is_closed_) {
    request.reply->error = {ENETDOWN, "the node is stopping"};
    return;
  }
  if (sockets_.size() >= max_sockets) {
    request.reply->error = {ENFILE,
                            fmt::format("the node is at its limit of {} sockets", max_sockets)};
    return;
  }
  node_.journal_everywhere(journal::socket_opened{request.socket, request.cookie, request.pid});
  add(std::move(request));
  node_.counters.add(counter::sockets_opened);
}

socket_actor socket_directory::restore(const journal::socket_image& socket, open_request request) {
  request.cookie = socket.opened.cookie;
  request.pid = static_cast<int>(socket.opened.pid);
  auto& added = add(std::move(request));
  added.bound = socket.bound;
  added.released = socket.released;
  if (socket.released) {
    cookies_.erase(added.cookie);
    added.line->close_events();
  } else if (socket.bound) {
    ports_.bind(*socket.bound, socket.opened.socket);
    if (const auto claimed = node_.addresses->claim(socket.bound->address); !claimed)
      log::warning("socket {} of process {}: cannot be reached: {}", to_string(*socket.bound),
                   added.pid, claimed.error().text);
  }
  return added.actor;
}

socket_directory::entry& socket_directory::add(open_request request) {
  cookies_[request.cookie] = request.socket;
  auto& added = sockets_[request.socket] = {{}, request.cookie, request.pid, request.line};
  auto& there = node_.for_socket(request.socket);
  added.actor = spawn_socket(there, std::move(request));
  return added;
}

void socket_directory::bind(bind_request request) {
  const auto named = cookies_.find(request.cookie);
  if (named == cookies_.end())
    return;
  auto& binder = sockets_.at(named->second);
  auto where = request.where;
  const auto refuse = [&request](int code, std::string_view cause) {
    request.reply->error = {code,
                            fmt::format("cannot bind {}: {}", to_string(request.where), cause)};
  };
  const auto* own = find_rail(node_.commons->rails, where.address);
  const bool has_rdma = own != nullptr && own->rdma;
  // A client asks again if our predecessor died before it could answer.
  if (binder.bound && binder.bound->address == where.address &&
      (where.port == 0 || where.port == binder.bound->port))
    return rt::tell(binder.actor, port_granted{*binder.bound, std::move(request.reply), has_rdma});
  if (binder.bound)
    return refuse(EINVAL, "the socket is bound already");
  if (!where.address.is_wildcard() && !where.address.is_unicast())
    return refuse(EINVAL, "it is not a unicast address");
  if (request.needs_rdma && !has_rdma)
    return refuse(ENOPROTOOPT, "no RDMA device has the address");
  if (const auto claimed = node_.addresses->claim(where.address); !claimed)
    return refuse(claimed.error().code, claimed.error().text);
  if (where.port == 0) {
    const auto port = ports_.free_port(where.address, node_.draw());
    if (!port)
      return refuse(EADDRINUSE, "every port is in use");
    where.port = *port;
  }
  if (where.port < port_table::first_port)
    return refuse(EINVAL, "port 1 is reserved");

  const auto rivals = ports_.rivals(where);
  for (const auto id : rivals)
    if (const auto& rival = sockets_.at(id); !rival.line->has_hung_up())
      return refuse(EADDRINUSE, fmt::format("the port is in use by process {}", rival.pid));
  if (!rivals.empty()) {
    sockets_.at(rivals.front()).successors.push_back(std::move(request));
    return;
  }
  node_.journal_everywhere(journal::socket_bound{named->second, where});
  binder.bound = where;
  ports_.bind(where, named->second);
  rt::tell(binder.actor, port_granted{where, std::move(request.reply), has_rdma});
}

void socket_directory::share(share_request& request) {
  const auto named = cookies_.find(request.cookie);
  if (named == cookies_.end())
    return;
  auto& line = *sockets_.at(named->second).line;
  auto shared =
      request.which == shared_descriptor::channel ? line.share_channel() : line.share_events();
  request.reply->error = shared ? failure{} : shared.error();
  if (shared)
    request.reply->attachment = std::move(*shared);
}

void socket_directory::close_all() {
  is_closed_ = true;
  for (const auto& [id, each] : sockets_)
    rt::tell(each.actor, hung_up{});
}

void socket_directory::release(socket_id id) {
  const auto found = sockets_.find(id);
  if (found == sockets_.end() || found->second.released)
    return;
  auto& leaver = found->second;
  node_.journal_everywhere(journal::socket_released{id});
  leaver.released = true;
  leaver.line->close_events();
  cookies_.erase(leaver.cookie);
  if (leaver.bound)
    ports_.release(*leaver.bound);
  for (auto& next : std::exchange(leaver.successors, {}))
    bind(std::move(next));
}

void socket_directory::remove(socket_id id) {
  node_.journal_everywhere(journal::socket_gone{id});
  release(id);
  sockets_.erase(id);
  node_.commons->places.forget(id);
}

socket_actor socket_directory::by_id(socket_id id) const {
  const auto found = sockets_.find(id);
  return found == sockets_.end() ? socket_actor{} : found->second.actor;
}

socket_actor socket_directory::by_cookie(std::uint64_t cookie) const {
  const auto found = cookies_.find(cookie);
  return found == cookies_.end() ? socket_actor{} : by_id(found->second);
}

socket_actor socket_directory::by_port(const endpoint& destination) const {
  const auto holder = ports_.receiver(destination);
  return holder ? by_id(*holder) : socket_actor{};
}

std::vector<socket_actor> socket_directory::all() const {
  std::vector<socket_actor> actors;
  actors.reserve(sockets_.size());
  for (const auto& [id, each] : sockets_)
    actors.push_back(each.actor);
  return actors;
}

} // namespace rdsd
