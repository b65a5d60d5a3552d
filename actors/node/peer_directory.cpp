#include "actors/node/peer_directory.hpp"

#include "actors/connection/connection.hpp"
#include "actors/events/raise.hpp"
#include "actors/group/link_group.hpp"
#include "transport/journal/log.hpp"

#include <algorithm>

namespace rdsd {

connection_actor peer_directory::connection_for(const connection_key& key) {
  auto* far = find_or_add(key.remote, nullptr);
  if (far == nullptr)
    return {};
  if (const auto found = far->connections.find(key); found != far->connections.end())
    return found->second;
  if (connection_count(*far->owner) >= max_connections_per_peer)
    return {};
  const auto epoch = node_.draw();
  node_.journal_everywhere(journal::connection_opened{epoch, key});
  return far->connections[key] =
             spawn_connection(node_.for_peer(key.remote), key, far->owner->group, epoch);
}

connection_actor peer_directory::restore(const connection_key& key, std::uint64_t epoch) {
  auto* far = find_or_add(key.remote, nullptr);
  if (far == nullptr)
    return {};
  const auto& known = node_.journal->state().connections.at(epoch);
  far->met = far->met || known.meetings != 0;
  has_met_kernel_ = has_met_kernel_ || known.kernel.offset != 0;
  return far->connections[key] =
             spawn_connection(node_.for_peer(key.remote), key, far->owner->group, epoch);
}

connection_actor peer_directory::meet_kernel(const connection_key& key, transport_kind transport) {
  auto connection = connection_for(key);
  if (connection) {
    auto& far = remotes_.at(key.remote);
    has_met_kernel_ = far.met = true;
    far.has_one_class =
        (far.has_one_class || !node_.rdma_unavailable.empty()) && transport == transport_kind::tcp;
  }
  return connection;
}

connection_actor peer_directory::merge_classes(const connection_key& key) {
  if (const auto far = remotes_.find(key.remote); far != remotes_.end())
    far->second.has_one_class = true;
  return find(key);
}

std::uint8_t peer_directory::class_for(const ip_address& address, std::uint8_t wanted) const {
  const auto far = remotes_.find(address);
  return far != remotes_.end() && far->second.has_one_class ? 0 : wanted;
}

link_group_actor peer_directory::group_for(const ip_address& address) {
  const auto* far = find_or_add(address, nullptr);
  return far == nullptr ? link_group_actor{} : far->owner->group;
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
    set_listed(*owner, {});
    by_incarnation_.erase(std::exchange(owner->incarnation, incarnation));
    by_incarnation_[incarnation] = owner;
  } else if (far->owner != owner) {
    if (connection_count(*owner) + far->connections.size() > max_connections_per_peer)
      return {};
    move(address, owner);
  }
  far->met = true;
  far->has_one_class = false;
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
  node_.journal_everywhere(journal::connection_gone{message.epoch});
  const auto far = remotes_.find(message.key.remote);
  if (far == remotes_.end())
    return;
  auto& connections = far->second.connections;
  if (const auto found = connections.find(message.key);
      found != connections.end() && found->second == message.connection) {
    node_.counters.add(counter::actor_failures);
    raise_peer_event(node_, node_event_kind::node_fault, message.key.remote,
                     "a connection has failed, so what it had is in doubt");
    connections.erase(found);
  }
}

void peer_directory::on(const link_group_ended& message) {
  const auto found = std::ranges::find_if(
      remotes_, [&](const auto& entry) { return entry.second.owner->group == message.group; });
  if (found == remotes_.end())
    return;
  node_.counters.add(counter::actor_failures);
  raise_peer_event(node_, node_event_kind::node_fault, found->first, "a link group has failed");
  auto& owner = *found->second.owner;
  owner.group = spawn_link_group(node_.for_peer(found->first), found->first, node_.commons->rails);
  for (const auto& address : owner.addresses)
    for (const auto& [key, each] : remotes_.at(address).connections)
      rt::tell(each, join_group{owner.group});
}

void peer_directory::on(peer_rails message) {
  if (!knows(message.incarnation))
    return;
  const auto owner = by_incarnation_.at(message.incarnation);
  // The node may have restarted, and come back at an address by which we did not know it.
  for (const auto& address : message.dialable) {
    const auto far = remotes_.find(address);
    if (far == remotes_.end() || far->second.owner == owner)
      continue;
    if (auto& former = *far->second.owner;
        former.incarnation != 0 && former.node_id == message.node_id) {
      set_listed(former, {});
      move(address, new_peer(address));
    }
  }
  owner->node_id = message.node_id;
  set_listed(*owner, std::move(message));
}

void peer_directory::grant_claims() {
  for (const auto& [address, incarnation] : claims_.take_due(node_.home->now()))
    if (const auto far = remotes_.find(address);
        far != remotes_.end() && far->second.owner->incarnation == 0)
      identify(address, incarnation);
  watch_claims();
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
  if (owner)
    node_.commons->places.suggest(address, node_.commons->places.of(*owner->addresses.begin()));
  auto& added = remotes_[address] = {owner ? std::move(owner) : new_peer(address)};
  added.owner->addresses.insert(address);
  return &added;
}

std::shared_ptr<peer_directory::peer> peer_directory::new_peer(const ip_address& address) {
  claims_.await_answer(address, node_.home->now());
  watch_claims();
  return std::make_shared<peer>(
      peer{spawn_link_group(node_.for_peer(address), address, node_.commons->rails)});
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
    set_listed(*from, {});
    by_incarnation_.erase(from->incarnation);
  }
}

std::size_t peer_directory::connection_count(const peer& of) const {
  std::size_t count = 0;
  for (const auto& address : of.addresses)
    count += remotes_.at(address).connections.size();
  return count;
}

void peer_directory::set_listed(peer& of, peer_rails listed) {
  for (const auto& address : of.listed.addresses)
    node_.commons->places.stop_expecting(address);
  for (const auto& address : listed.addresses)
    node_.commons->places.expect(address, listed.loop);
  claims_.replace(of.incarnation, of.listed.dialable, listed.dialable, node_.home->now());
  of.listed = std::move(listed);
  watch_claims();
}

void peer_directory::watch_claims() {
  if (claims_.is_waiting() && !claims_timer_.is_running())
    claims_timer_.start(address_claims::head_start / 4);
}

} // namespace rdsd
