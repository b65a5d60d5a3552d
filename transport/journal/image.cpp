#include "transport/journal/image.hpp"

#include <algorithm>

namespace rdsd::journal {
namespace {

template <class Map>
typename Map::mapped_type* find(Map& all, const typename Map::key_type& key) {
  const auto found = all.find(key);
  return found == all.end() ? nullptr : &found->second;
}

} // namespace

void state_admission(const socket_admitted& admitted, std::span<const std::uint32_t> groups,
                     const std::function<void(const record&)>& write) {
  write(admitted);
  while (!groups.empty()) {
    socket_groups some{admitted.socket};
    some.count = static_cast<std::uint32_t>(std::min(groups.size(), some.groups.size()));
    std::ranges::copy(groups.first(some.count), some.groups.begin());
    groups = groups.subspan(some.count);
    write(some);
  }
}

void flow_image::settle(std::uint32_t end) {
  if (!settled || is_before(*settled, end))
    settled = end;
  while (!runs.empty() && is_before(runs.front().index, end)) {
    auto& oldest = runs.front();
    const auto done = std::min(end - oldest.index, oldest.count);
    oldest.first += done;
    oldest.index += done;
    oldest.count -= done;
    if (oldest.count == 0)
      runs.pop_front();
  }
}

finished_ranges* connection_image::received_under(std::uint64_t epoch) {
  for (std::size_t i = 0; i < kernel.epochs.size(); ++i)
    if (kernel.offset != 0 && kernel.epochs.at(i) == epoch)
      return &received_from_kernel.at(i);
  return epoch == peer_epoch ? &received : nullptr;
}

void image::take(const socket_bound& next) {
  if (auto* socket = find(sockets, next.socket)) {
    socket->bound = next.where;
    socket->bind_order = ++binds_;
  }
}

void image::take(const socket_released& next) {
  if (auto* socket = find(sockets, next.socket))
    socket->released = true;
  drop_names(next.socket);
}

void image::take(const socket_gone& next) {
  sockets.erase(next.socket);
  drop_names(next.socket);
}

void image::take(const name_registered& next) {
  if (const auto* socket = find(sockets, next.socket); socket != nullptr && !socket->released)
    names[{next.socket, next.name}] = next;
}

void image::drop_names(socket_id socket) {
  for (auto each = names.lower_bound({socket, {}});
       each != names.end() && each->first.first == socket;)
    each = names.erase(each);
}

void image::take(const published& next) {
  if (auto* socket = find(sockets, next.socket)) {
    socket->tail = next.tail;
    if (next.connection != 0)
      socket->connections.insert(next.connection);
    if (next.local_sender != socket_id{})
      socket->local_senders.insert({next.local_sender, next.address});
  }
}

void image::take(const connection_opened& next) {
  connections.erase(std::exchange(epochs_[next.key], next.connection));
  connections[next.connection] = {next.key, next.next_number};
}

void image::take(const peer_met& next) {
  if (auto* connection = find(connections, next.connection)) {
    connection->peer_epoch = next.peer_epoch;
    connection->meetings = next.meetings;
    connection->received.clear();
  }
}

void image::take(const kernel_met& next) {
  auto* connection = find(connections, next.connection);
  if (connection == nullptr)
    return;
  for (std::size_t i = 0; i < next.epochs.size(); ++i)
    if (connection->kernel.epochs.at(i) != next.epochs.at(i))
      connection->received_from_kernel.at(i).clear();
  connection->kernel = next;
}

void image::take(const connection_gone& next) {
  if (const auto gone = connections.extract(next.connection))
    epochs_.erase(gone.mapped().key);
}

void image::take(const finished& next) {
  auto* connection = find(connections, next.connection);
  auto* ranges = connection == nullptr ? nullptr : connection->received_under(next.peer_epoch);
  if (ranges == nullptr)
    return;
  auto& received = *ranges;
  const auto end_of = [](const auto& entry) { return entry->first + entry->second.count; };
  const auto after = received.lower_bound(next.first);
  if (after != received.begin() && end_of(std::prev(after)) == next.first &&
      std::prev(after)->second.refused == next.refused) {
    std::prev(after)->second.count += next.count;
    std::prev(after)->second.peer_base = next.peer_base;
  } else {
    received.emplace_hint(after, next.first, next);
  }
  while (!received.empty() && end_of(received.begin()) <= next.peer_base)
    received.erase(received.begin());
}

void image::take(const numbered& next) {
  use_numbers_before(next.connection, next.first + next.count);
  if (auto* owner = flow(next.socket, next.slot))
    owner->runs.push_back(next);
}

void image::take(const rewound& next) {
  use_numbers_before(next.connection, next.marker + 1);
  if (auto* owner = flow(next.socket, next.slot))
    owner->runs.clear();
}

void image::take(const concluded& next) {
  if (auto* owner = flow(next.socket, next.slot)) {
    owner->settle(next.end);
    if (next.ending != outcome::acknowledged)
      owner->failures.push_back(next);
  }
}

void image::take(const applied& next) {
  if (auto* owner = flow(next.socket, next.slot)) {
    owner->settle(next.end);
    while (!owner->failures.empty() && !is_before(next.end, owner->failures.front().end))
      owner->failures.pop_front();
  }
}

flow_image* image::flow(socket_id socket, std::uint32_t slot) {
  auto* owner = find(sockets, socket);
  return owner == nullptr ? nullptr : &owner->flows[slot];
}

void image::use_numbers_before(std::uint64_t connection, sequence next) {
  if (auto* found = find(connections, connection))
    found->next_number = std::max(found->next_number, next);
}

std::vector<const socket_image*> image::sockets_in_order() const {
  std::vector<const socket_image*> ordered;
  ordered.reserve(sockets.size());
  for (const auto& [id, each] : sockets)
    ordered.push_back(&each);
  std::ranges::stable_sort(ordered, {}, &socket_image::bind_order);
  return ordered;
}

void image::take(const connection_charged& next) {
  if (const auto known = epochs_.find(next.key); known != epochs_.end())
    connections.at(known->second).charged_user = next.user;
}

void image::take(const socket_admitted& next) {
  if (auto* socket = find(sockets, next.socket)) {
    socket->admitted = next;
    socket->groups.clear();
  }
}

void image::take(const socket_groups& next) {
  if (auto* socket = find(sockets, next.socket); socket && socket->admitted.socket == next.socket)
    socket->groups.insert(socket->groups.end(), next.groups.begin(),
                          next.groups.begin() +
                              std::min<std::size_t>(next.count, next.groups.size()));
}

void image::restate(const std::function<void(const record&)>& write) {
  write(node);
  for (const auto& [epoch, each] : connections) {
    write(connection_opened{epoch, each.key, each.next_number});
    write(peer_met{epoch, each.peer_epoch, each.meetings});
    if (each.charged_user)
      write(connection_charged{each.key, *each.charged_user});
    for (const auto& [first, range] : each.received)
      write(range);
    if (each.kernel.serial != 0)
      write(each.kernel);
    for (const auto& ranges : each.received_from_kernel)
      for (const auto& [first, range] : ranges)
        write(range);
  }
  for (const auto* in_order : sockets_in_order()) {
    const auto id = in_order->opened.socket;
    auto& each = sockets.at(id);
    write(each.opened);
    if (each.admitted.socket == id)
      state_admission(each.admitted, each.groups, write);
    if (each.bound)
      write(socket_bound{id, *each.bound});
    if (each.released)
      write(socket_released{id});
    std::erase_if(each.connections, [this](auto epoch) { return !connections.contains(epoch); });
    std::erase_if(each.local_senders, [this](auto& from) { return !sockets.contains(from.first); });
    write(published{.socket = id, .tail = each.tail});
    for (const auto epoch : each.connections)
      write(published{.socket = id, .connection = epoch, .tail = each.tail});
    for (const auto& [sender, address] : each.local_senders)
      write(published{id, 0, sender, address, each.tail});
    for (const auto& [slot, flow] : each.flows) {
      std::ranges::for_each(flow.failures, write);
      if (flow.settled)
        write(concluded{id, slot, *flow.settled});
      std::ranges::for_each(flow.runs, write);
    }
  }
  for (const auto& [place, each] : names)
    write(each);
}

} // namespace rdsd::journal
