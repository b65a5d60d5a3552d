#include "actors/node/recovery.hpp"

#include "actors/node/inheritance.hpp"
#include "actors/runtime/log.hpp"
#include "actors/socket/channel_source.hpp"
#include "transport/journal/image.hpp"

#include <algorithm>

namespace rdsd {
namespace {

class recovery {
public:
  recovery(node_context& node, const journal::image& past, socket_directory& sockets,
           peer_directory& peers)
      : node_(node), journal_(past), sockets_(sockets) {
    for (const auto& [epoch, each] : journal_.connections)
      connections_[epoch].actor = peers.restore(each.key, epoch);
  }

  result<> restore(const journal::socket_image& socket, open_request request) {
    const auto memory = request.memory;
    const auto id = request.socket;
    auto heritage = std::make_shared<socket_inheritance>(
        socket_inheritance{channel::send_reader{*memory}, socket.bound, socket.tail});
    auto numbered = redo_outcomes(journal_, socket, memory, heritage->reader);
    if (!numbered)
      return numbered.error();
    for (const auto& [slot, flow] : socket.flows)
      if (!flow.failures.empty())
        node_.journal_everywhere(
            journal::applied{id, slot, heritage->reader.flow(slot).start.index});
    if (auto found = find_routes(*heritage, *numbered); !found)
      return found;

    const auto routes = heritage->routes;
    request.inheritance = std::move(heritage);
    const auto actor = sockets_.restore(socket, std::move(request));
    for (const auto& route : routes) {
      auto source = *socket.bound;
      if (route.connection) {
        auto& [epoch, runs] = numbered->at(slot_of(route.id));
        rt::tell(route.connection,
                 flow_open{runs.front().name, route.id, actor,
                           std::make_shared<channel_source>(
                               memory, rt::envelope<route_lost>{actor, {route.id}}),
                           memory->state().events_enabled != 0, sockets_.membership_of(id)});
        std::ranges::copy(runs, std::back_inserter(connections_[epoch].runs));
        source.address = route.source_address;
      }
      flows_.push_back({{id, route.id, source, route.destination, memory->state().tos},
                        static_cast<bool>(route.connection)});
    }
    return {};
  }

  /// All this mail is queued before any link can come up: the other loops are not running yet.
  std::vector<recovered_flow> finish() && {
    for (auto& [epoch, each] : connections_)
      rt::tell(each.actor, runs_inherited{std::move(each.runs)});
    return std::move(flows_);
  }

private:
  struct connection {
    connection_actor actor;
    std::vector<inherited_run> runs;
  };

  result<> find_routes(socket_inheritance& heritage,
                       const std::map<std::uint32_t, numbered_flow>& numbered) {
    for (std::uint32_t slot = 0; slot < heritage.reader.slot_count(); ++slot) {
      const auto& flow = heritage.reader.flow(slot);
      if (flow.outstanding() == 0)
        continue;
      if (!heritage.bound || !can_send(*heritage.bound, flow.destination))
        return failure{EPROTO, "a datagram has a destination that the socket cannot send to"};
      auto& route =
          heritage.routes.emplace_back(inherited_route{make_flow_id(1, slot), flow.destination});
      if (const auto found = numbered.find(slot); found != numbered.end()) {
        const auto& [epoch, runs] = found->second;
        route.connection = connections_.at(epoch).actor;
        route.source_address = journal_.connections.at(epoch).key.local;
        route.traffic_class = journal_.connections.at(epoch).key.traffic_class;
        route.offered = runs.back().end.index;
      }
    }
    return {};
  }

  node_context& node_;
  const journal::image& journal_;
  socket_directory& sockets_;
  std::map<std::uint64_t, connection> connections_;
  std::vector<recovered_flow> flows_;
};

} // namespace

std::vector<recovered_flow> recover(node_context& node, const journal::image& past,
                                    std::vector<open_request> survivors, socket_directory& sockets,
                                    peer_directory& peers) {
  std::map<socket_id, open_request> kept;
  for (auto& each : survivors) {
    // All that was delivered is published before any of it is acknowledged.
    if (const auto found = past.sockets.find(each.socket); found != past.sockets.end())
      each.memory->state().receive.tail = found->second.tail;
    kept.emplace(each.socket, std::move(each));
  }
  recovery work{node, past, sockets, peers};
  std::size_t restored = 0;
  for (const auto* socket : past.sockets_in_order()) {
    const auto id = socket->opened.socket;
    const auto found = kept.find(id);
    if (found != kept.end()) {
      const auto done = work.restore(*socket, std::move(found->second));
      restored += done ? 1U : 0U;
      if (done)
        continue;
      node.counters.add(counter::corrupt_channels);
      log::warning("a socket of process {}: dropped, because its channel is corrupt: {}",
                   socket->opened.pid, done.error().text);
    }
    node.journal_everywhere(journal::socket_gone{id});
    node.commons->places.forget(id);
  }
  if (node.starts > 1)
    log::info("took over {} sockets and {} connections from the last daemon", restored,
              past.connections.size());
  return std::move(work).finish();
}

} // namespace rdsd
