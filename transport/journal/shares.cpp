#include "transport/journal/shares.hpp"

#include <algorithm>

namespace rdsd::journal {
namespace {

void add(flow_image& sum, flow_image& part) {
  // Each list is in the order of the flow's datagrams.
  sum.failures.splice(sum.failures.end(), part.failures);
  sum.failures.sort([](const concluded& one, const concluded& other) {
    return is_before(one.end - one.count, other.end - other.count);
  });
  sum.runs.splice(sum.runs.end(), part.runs);
  sum.runs.sort(
      [](const numbered& one, const numbered& other) { return is_before(one.index, other.index); });
  for (const auto end : {sum.settled, part.settled})
    if (end)
      sum.settle(*end);
}

void add(socket_image& sum, socket_image& part) {
  sum.tail = std::max(sum.tail, part.tail); // It is 0 in all logs but one.
  sum.connections.merge(part.connections);
  sum.local_senders.merge(part.local_senders);
  for (auto& [slot, flow] : part.flows)
    add(sum.flows[slot], flow);
}

void add(finished_ranges& sum, finished_ranges& part) {
  sum.merge(part);
  // A log forgets a range only when it gets a later one itself.
  sequence base = 0;
  for (const auto& [first, range] : sum)
    base = std::max(base, range.peer_base);
  std::erase_if(sum, [base](const auto& each) { return each.first + each.second.count <= base; });
}

void add(connection_image& sum, connection_image& part) {
  sum.next_number = std::max(sum.next_number, part.next_number);
  if (part.meetings > sum.meetings) {
    sum.peer_epoch = part.peer_epoch;
    sum.meetings = part.meetings;
    sum.received.clear();
  }
  if (part.meetings == sum.meetings)
    add(sum.received, part.received);
  const auto latest = part.kernel.serial > sum.kernel.serial ? part.kernel : sum.kernel;
  for (std::size_t i = 0; i < latest.epochs.size(); ++i) {
    if (sum.kernel.epochs.at(i) != latest.epochs.at(i))
      sum.received_from_kernel.at(i).clear();
    if (part.kernel.epochs.at(i) == latest.epochs.at(i))
      add(sum.received_from_kernel.at(i), part.received_from_kernel.at(i));
  }
  sum.kernel = latest;
}

template <class Map>
void add_known(Map& sum, Map& part) {
  for (auto& [name, each] : part)
    if (const auto known = sum.find(name); known != sum.end())
      add(known->second, each);
}

} // namespace

image merge(std::vector<image> logs) {
  image whole = logs.empty() ? image{} : std::move(logs.front());
  for (std::size_t i = 1; i < logs.size(); ++i) {
    add_known(whole.sockets, logs[i].sockets);
    add_known(whole.connections, logs[i].connections);
  }
  return whole;
}

std::vector<image> share_out(const image& whole, std::size_t loops, placement& places) {
  std::vector<image> shares(loops);
  for (auto& share : shares) {
    share.node = whole.node;
    for (const auto& [epoch, each] : whole.connections) {
      share.apply(connection_opened{epoch, each.key});
      share.apply(peer_met{epoch, each.peer_epoch, each.meetings});
      share.apply(each.kernel);
      share.connections.at(epoch).charged_user = each.charged_user;
    }
  }
  for (const auto& [epoch, each] : whole.connections)
    shares[places.of(each.key.remote)].connections.at(epoch) = each;
  for (const auto* socket : whole.sockets_in_order()) {
    const auto id = socket->opened.socket;
    for (auto& share : shares) {
      share.apply(socket->opened);
      if (socket->bound)
        share.apply(socket_bound{id, *socket->bound});
      share.sockets.at(id).released = socket->released;
    }
    shares.front().sockets.at(id).admitted = socket->admitted;
    shares.front().sockets.at(id).groups = socket->groups;
    auto& own = shares[places.of(id)].sockets.at(id);
    own.tail = socket->tail;
    own.connections = socket->connections;
    own.local_senders = socket->local_senders;
    for (const auto& [slot, flow] : socket->flows) {
      own.flows[slot] = {flow.settled, flow.failures};
      // A connection takes numbers back in its own log only.
      for (const auto& run : flow.runs) {
        const auto giver = whole.connections.find(run.connection);
        const auto loop =
            giver == whole.connections.end() ? places.of(id) : places.of(giver->second.key.remote);
        shares[loop].sockets.at(id).flows[slot].runs.push_back(run);
      }
    }
  }
  shares.front().names = whole.names;
  return shares;
}

} // namespace rdsd::journal
