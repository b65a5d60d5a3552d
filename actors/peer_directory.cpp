#include "actors/peer_directory.hpp"

#include "actors/connection.hpp"
#include "actors/link_group.hpp"
#include "transport/journal/log.hpp"

namespace rdsd {

connection_actor peer_directory::connection_for(const connection_key& key) {
  auto* far = find_or_add(key.remote, nullptr);
  if (far == nullptr)
    return {};
  if (const auto found = far->connections.find(key); found != far->connections.end())
    return found->second;
  if (connection_count(*far->owner) >= max_connections_per_peer)
    return {};
  return far->connections[key] = spawn_connection(home_, node_, key, far->owner->group, 0);
}

connection_actor peer_directory::restore(const connection_key& key, std::uint64_t epoch) {
  auto* far = find_or_add(key.remote, nullptr);
  if (far == nullptr)
    return {};
  far->met = true;
  return far->connections[key] = spawn_connection(home_, node_, key, far->owner->group, epoch);
}

connection_actor peer_directory::find(const connection_key& key) const {
  const auto far = remotes_.find(key.remote);
  if (far == remotes_.end() || !far->second.connections.contains(key))
    return {};
  return far->second.connections.at(key);
}

link_group_actor peer_directory::identify(const ip_address& address, std::uint64_t incarnation) {
  const auto known = by_incarnation_.find(incarnation);
  auto owner = known == by_incarnation_.end() ? nullptr : known->second;
  auto* far = find_or_add(address, owner);
  if (far == nullptr)
    return {};
  if (!owner) {
    // Whoever had this address is gone, and its other addresses may have gone to others.
    owner = far->owner;
    for (const auto& other : std::set{owner->addresses})
      if (other != address)
        move(other, new_peer(other));
    by_incarnation_.erase(std::exchange(owner->incarnation, incarnation));
    by_incarnation_[incarnation] = owner;
  } else if (far->owner != owner) {
    if (connection_count(*owner) + far->connections.size() > max_connections_per_peer)
      return {};
    move(address, owner);
  }
  far->met = true;
  return owner->group;
}

void peer_directory::forget_if_unmet(const ip_address& address) {
  const auto found = remotes_.find(address);
  if (found == remotes_.end() || found->second.met)
    return;
  for (const auto& [key, each] : found->second.connections)
    rt::tell(each, retire{});
  rt::tell(found->second.owner->group, retire{});
  remotes_.erase(found);
}

void peer_directory::on(const connection_ended& message) {
  node_.journal->write(journal::connection_gone{message.epoch});
  const auto far = remotes_.find(message.key.remote);
  if (far == remotes_.end())
    return;
  auto& connections = far->second.connections;
  if (const auto found = connections.find(message.key);
      found != connections.end() && found->second == message.connection) {
    node_.counters.add(counter::actor_failures);
    connections.erase(found);
  }
}

void peer_directory::on(const link_group_ended& message) {
  const auto found = std::ranges::find_if(
      remotes_, [&](const auto& entry) { return entry.second.owner->group == message.group; });
  if (found == remotes_.end())
    return;
  node_.counters.add(counter::actor_failures);
  auto& owner = *found->second.owner;
  owner.group = spawn_link_group(home_, node_, found->first);
  for (const auto& address : owner.addresses)
    for (const auto& [key, each] : remotes_.at(address).connections)
      rt::tell(each, join_group{owner.group});
}

std::vector<link_group_actor>
peer_directory::groups(const std::optional<ip_address>& address) const {
  std::vector<link_group_actor> found;
  for (const auto& [each, far] : remotes_)
    if (each == address.value_or(*far.owner->addresses.begin()))
      found.push_back(far.owner->group);
  return found;
}

std::vector<connection_actor> peer_directory::connections() const {
  std::vector<connection_actor> found;
  for (const auto& [address, far] : remotes_)
    for (const auto& [key, each] : far.connections)
      found.push_back(each);
  return found;
}

peer_directory::remote* peer_directory::find_or_add(const ip_address& address,
                                                    std::shared_ptr<peer> owner) {
  if (const auto found = remotes_.find(address); found != remotes_.end())
    return &found->second;
  if (remotes_.size() >= max_addresses)
    return nullptr;
  auto& added = remotes_[address] = {owner ? std::move(owner) : new_peer(address)};
  added.owner->addresses.insert(address);
  return &added;
}

std::shared_ptr<peer_directory::peer> peer_directory::new_peer(const ip_address& address) {
  return std::make_shared<peer>(peer{spawn_link_group(home_, node_, address)});
}

void peer_directory::move(const ip_address& address, std::shared_ptr<peer> to) {
  auto& far = remotes_.at(address);
  const auto from = std::exchange(far.owner, std::move(to));
  far.owner->addresses.insert(address);
  for (const auto& [key, each] : far.connections)
    rt::tell(each, join_group{far.owner->group});
  from->addresses.erase(address);
  if (from->addresses.empty()) {
    rt::tell(from->group, retire{});
    by_incarnation_.erase(from->incarnation);
  }
}

std::size_t peer_directory::connection_count(const peer& of) const {
  std::size_t count = 0;
  for (const auto& address : of.addresses)
    count += remotes_.at(address).connections.size();
  return count;
}

} // namespace rdsd
