#include "actors/names/name_registry.hpp"

#include <fmt/core.h>

namespace rdsd {
namespace {

/// Whether `address` leads to the same place for one who reaches the node at `asked`.
bool means_the_same(const ip_address& address, const ip_address& asked) {
  if (address.is_link_local())
    return asked.is_link_local() &&
           (address.scope == asked.scope || address.scope == 0 || asked.scope == 0);
  return !address.is_loopback() || asked.is_loopback();
}

} // namespace

result<std::optional<socket_id>> name_registry::add(const name_holder& holder,
                                                    name_registration terms) {
  const auto partition = holder.partition;
  for (const bool is_v6 : {false, true})
    if (const auto rival = entries_.find({partition, terms.name, is_v6});
        rival != entries_.end() && rival->second.holder.user != holder.user)
      return failure{EADDRINUSE, "the name is in use by another user"};
  const key place{partition, terms.name, !holder.bound.address.is_v4()};
  const bool takes_over = std::exchange(terms.takes_over, false);
  std::optional<socket_id> loser;
  if (const auto taken = entries_.find(place); taken != entries_.end()) {
    const auto& earlier = taken->second.holder;
    if (earlier.socket == holder.socket) {
      taken->second.terms = std::move(terms);
      return loser;
    }
    if (!takes_over)
      return failure{EADDRINUSE, "the name is in use by the socket at " + to_string(earlier.bound)};
    loser = earlier.socket;
  }
  if (const auto room = check_room(holder, loser.has_value()); !room)
    return room.error();
  if (loser)
    remove(*loser, terms.name);
  by_socket_[holder.socket].emplace(terms.name, place);
  ++per_user_[holder.user];
  entries_.emplace(place, entry{holder, std::move(terms)});
  return loser;
}

result<> name_registry::check_room(const name_holder& holder, bool replaces_one) const {
  if (const auto own = by_socket_.find(holder.socket);
      own != by_socket_.end() && own->second.size() >= max_per_socket)
    return failure{EDQUOT, fmt::format("the socket is at its limit of {} names", max_per_socket)};
  if (replaces_one)
    return {};
  if (const auto own = per_user_.find(holder.user);
      own != per_user_.end() && own->second >= max_per_user)
    return failure{EDQUOT,
                   fmt::format("user {} is at its limit of {} names", holder.user, max_per_user)};
  if (entries_.size() >= max_per_node)
    return failure{ENOSPC, fmt::format("the node is at its limit of {} names", max_per_node)};
  return {};
}

bool name_registry::remove(socket_id socket, const std::string& name) {
  const auto own = by_socket_.find(socket);
  if (own == by_socket_.end())
    return false;
  const auto named = own->second.extract(name);
  if (!named)
    return false;
  if (own->second.empty())
    by_socket_.erase(own);
  const auto gone = entries_.extract(named.mapped());
  if (const auto user = gone.mapped().holder.user; --per_user_.at(user) == 0)
    per_user_.erase(user);
  return true;
}

void name_registry::forget(socket_id socket) {
  while (by_socket_.contains(socket))
    remove(socket, std::string{by_socket_.at(socket).begin()->first});
}

std::vector<socket_id> name_registry::holders(std::uint16_t partition,
                                              const std::string& name) const {
  std::vector<socket_id> sockets;
  for (const bool is_v6 : {false, true})
    if (const auto found = entries_.find({partition, name, is_v6}); found != entries_.end())
      sockets.push_back(found->second.holder.socket);
  return sockets;
}

name_answer
name_registry::look_up(const std::string& name, const ip_address& asked, membership asker,
                       const std::function<membership(socket_id)>& membership_now) const {
  if (asker.partition() == no_membership.partition())
    return {name_status::refused, name_refusal::no_partition};
  const auto found = entries_.find({asker.partition(), name, !asked.is_v4()});
  if (found == entries_.end())
    return {name_status::unknown};
  const auto& [holder, terms] = found->second;
  auto address = terms.redirect ? terms.redirect->host : holder.bound.address;
  if (address.is_wildcard())
    address = asked;
  const auto member = membership_now(holder.socket);
  if (member.partition() != holder.partition || !means_the_same(address, asked))
    return {name_status::unknown};
  if (!may_talk(asker, member))
    return {name_status::refused, name_refusal::both_limited};
  if (terms.redirect)
    return {.status = name_status::redirected, .redirect = {address, terms.redirect->name}};
  return {.status = terms.is_ready ? name_status::found : name_status::not_ready,
          .where = {address, holder.bound.port},
          .socket = holder.socket,
          .member = member,
          .metadata = terms.metadata};
}

} // namespace rdsd
