#include "actors/socket_outlet.hpp"

namespace rdsd {
namespace {

/// Lets another actor read a channel's send area, and keeps it mapped meanwhile.
class channel_source final : public datagram_source {
public:
  channel_source(std::shared_ptr<channel::mapping> memory, rt::envelope<route_lost> released)
      : memory_(std::move(memory)), released_(std::move(released)) {}

  std::size_t read(cursor from, std::span<queued_datagram> out) const override {
    const auto sent = memory_->send_area();
    for (std::size_t i = 0; i < out.size(); ++i) {
      const auto record = channel::checked_record_at(sent, from.offset);
      if (!record)
        return i;
      from = {from.index + 1, record->end()};
      out[i] = {{sent.at(record->payload_offset()), record->header.length}, from};
    }
    return out.size();
  }

private:
  std::shared_ptr<channel::mapping> memory_;
  rt::envelope<route_lost> released_;
};

failure bad_record() {
  return {EPROTO, "a datagram's record is invalid"};
}

} // namespace

socket_outlet::socket_outlet(rt::self<socket_actor> self, node_context& node,
                             std::shared_ptr<channel::mapping> memory, socket_id id,
                             pong_taker take_pongs)
    : self_(self), node_(node), memory_(std::move(memory)), id_(id),
      take_pongs_(std::move(take_pongs)), reader_(*memory_),
      local_source_(std::make_shared<channel_source>(memory_, rt::envelope<route_lost>{})) {}

socket_outlet::~socket_outlet() {
  for (const auto& path : routes_)
    if (path.now == stage::remote)
      rt::tell(path.connection, flow_end{name_of(path), path.id});
}

result<> socket_outlet::collect(bool hurry) {
  auto taken = take_changes(false);
  for (std::uint32_t slot = 0; taken && hurry && slot < routes_.size(); ++slot)
    if (routes_[slot].now == stage::remote && reader_.flow(slot).outstanding() != 0)
      offer_remotely(slot, true);
  return taken;
}

result<> socket_outlet::close() {
  closed_ = true;
  return take_changes(true);
}

result<> socket_outlet::take_changes(bool thorough) {
  changes_.clear();
  if (auto collected = reader_.collect(thorough, changes_); !collected)
    return collected;
  for (const auto& [slot, reassigned] : changes_) {
    if (slot >= routes_.size())
      routes_.resize(slot + 1);
    if (reassigned)
      release(slot);
  }
  for (const auto& change : changes_)
    if (auto advanced = advance(change.slot); !advanced)
      return advanced;
  return {};
}

result<> socket_outlet::on(route_granted& message) {
  auto* path = find(message.flow);
  if (path == nullptr || path->now != stage::routing)
    return {};
  const auto slot = slot_of(message.flow);
  const auto& flow = reader_.flow(slot);
  if (message.refusal) {
    release(slot);
    return flow.outstanding() == 0 ? result<>{}
                                   : settle(slot, {*message.refusal, flow.outstanding()});
  }
  path->now = message.connection ? stage::remote : stage::local;
  path->source_address = message.source;
  path->connection = std::move(message.connection);
  path->offered = flow.start.index;
  if (path->now == stage::remote)
    rt::tell(path->connection,
             flow_open{name_of(*path), path->id, self_.handle(),
                       std::make_shared<channel_source>(
                           memory_, rt::envelope<route_lost>{self_.handle(), {path->id}})});
  return advance(slot);
}

/// The connection has failed, and with it all knowledge of what it had sent.
result<> socket_outlet::on(route_lost& message) {
  auto* path = find(message.flow);
  if (path == nullptr || path->now != stage::remote)
    return {};
  const auto slot = slot_of(message.flow);
  const auto unknown = path->offered - reader_.flow(slot).start.index;
  *path = {.id = path->id, .claimed = path->claimed};
  reader_.set_congested(slot, false);
  return unknown == 0 ? advance(slot) : settle(slot, {outcome::in_doubt_node_fault, unknown});
}

result<> socket_outlet::on(flow_report& message) {
  const auto* path = find(message.flow);
  if (path == nullptr || path->now != stage::remote)
    return {};
  return message.settled ? settle(slot_of(message.flow), *message.settled) : bad_record();
}

result<> socket_outlet::on(flow_congestion& message) {
  auto* path = find(message.flow);
  if (path == nullptr || path->now == stage::unrouted)
    return {};
  path->congested = message.congested;
  reader_.set_congested(slot_of(message.flow), message.congested);
  return advance(slot_of(message.flow));
}

result<> socket_outlet::on(local_verdict& message) {
  auto* path = find(message.flow);
  if (path == nullptr)
    return {};
  const auto slot = slot_of(message.flow);
  path->offer_is_out = false;
  path->receiver = std::move(message.socket);
  path->congested = message.congested;
  reader_.set_congested(slot, message.congested);
  if (message.ending == intake::corrupt)
    return bad_record();
  if (message.ending == intake::no_socket) {
    const auto count = path->offered - reader_.flow(slot).start.index;
    node_.counters.add(counter::refusals_no_socket, count);
    return settle(slot, {outcome::refused_no_socket, count});
  }
  node_.counters.add(counter::datagrams_sent, message.accepted.count);
  return message.accepted.count == 0 ? advance(slot) : settle(slot, message.accepted);
}

std::uint32_t socket_outlet::slot_of(flow_id id) {
  return static_cast<std::uint32_t>(static_cast<std::uint64_t>(id) % channel::max_flows);
}

socket_outlet::route* socket_outlet::find(flow_id id) {
  auto& path = routes_[slot_of(id)];
  return path.id == id ? &path : nullptr;
}

flow_name socket_outlet::name_of(const route& path) const {
  return {id_, bound_->port, path.claimed->port};
}

result<> socket_outlet::advance(std::uint32_t slot) {
  const auto& flow = reader_.flow(slot);
  const auto& path = routes_[slot];
  if (flow.outstanding() == 0) {
    if (closed_)
      release(slot);
    return {};
  }
  if (path.now == stage::remote) {
    offer_remotely(slot, false);
    return {};
  }
  if (path.offer_is_out)
    return {};
  if (flow.cancel)
    return settle(slot, {outcome::refused_cancelled, flow.cancel->index - flow.start.index});
  if (path.now == stage::unrouted)
    return ask_for_route(slot);
  return path.now == stage::local && !path.congested ? offer_locally(slot) : result<>{};
}

result<> socket_outlet::ask_for_route(std::uint32_t slot) {
  const auto& destination = reader_.flow(slot).destination;
  const auto& address = destination.address;
  if (!bound_ || !address.is_unicast() || address.is_v4() != bound_->address.is_v4() ||
      address.is_link_local() != (address.scope != 0))
    return failure{EPROTO, "a datagram has a destination that the socket cannot send to"};
  auto& path = routes_[slot];
  path = {stage::routing, flow_id{++routes_made_ * channel::max_flows + slot}, destination};
  rt::tell(node_.node, route_wanted{id_, path.id, *bound_, destination});
  return {};
}

void socket_outlet::offer_remotely(std::uint32_t slot, bool hurry) {
  auto& flow = reader_.flow(slot);
  auto& path = routes_[slot];
  const auto start = [&] {
    return path.offered == flow.start.index ? std::optional{flow.start} : std::nullopt;
  };
  if (const auto cancel = std::exchange(flow.cancel, std::nullopt)) {
    rt::tell(path.connection, flow_cancel{name_of(path), start(), *cancel});
    path.offered = cancel->index;
  }
  if (path.offered == flow.end && !hurry)
    return;
  rt::tell(path.connection, flow_offer{name_of(path), start(), flow.end,
                                       hurry || closed_ || reader_.is_filling_up()});
  path.offered = flow.end;
}

result<> socket_outlet::offer_locally(std::uint32_t slot) {
  const auto& flow = reader_.flow(slot);
  auto& path = routes_[slot];
  if (flow.destination.port == ping_port)
    return answer_pings(slot);
  path.offer_is_out = true;
  path.offered = flow.end;
  local_offer offer{path.source_address,
                    name_of(path),
                    self_.handle(),
                    local_source_,
                    flow.start,
                    flow.outstanding(),
                    {self_.handle(), {path.id}}};
  if (path.receiver)
    rt::tell(path.receiver, std::move(offer));
  else
    rt::tell(node_.node, port_lookup{flow.destination, std::move(offer)});
  return {};
}

result<> socket_outlet::answer_pings(std::uint32_t slot) {
  const auto& flow = reader_.flow(slot);
  settlement pings{.count = flow.outstanding(), .end = flow.start};
  for (std::uint32_t i = 0; i < pings.count; ++i) {
    queued_datagram ping;
    if (local_source_->read(pings.end, {&ping, 1}) != 1)
      return bad_record();
    pings.payload_bytes += ping.payload.size();
    pings.end = ping.after;
  }
  if (auto taken = take_pongs_(flow.destination.address, pings.count); !taken)
    return taken;
  return settle(slot, pings);
}

result<> socket_outlet::settle(std::uint32_t slot, const settlement& settled) {
  const auto& [ending, count, payload_bytes, end] = settled;
  const bool arrived = ending == outcome::acknowledged;
  const auto failed =
      is_in_doubt(ending) ? counter::datagrams_in_doubt : counter::datagrams_refused;
  node_.counters.add(arrived ? counter::datagrams_acknowledged : failed, count);
  auto written = arrived ? reader_.acknowledge(slot, count, payload_bytes, end)
                         : reader_.fail(slot, count, ending);
  return written ? advance(slot) : written;
}

void socket_outlet::release(std::uint32_t slot) {
  const auto path = std::exchange(routes_[slot], {});
  if (path.now == stage::remote)
    rt::tell(path.connection, flow_end{name_of(path), path.id});
  if (path.claimed)
    rt::tell(node_.node, route_released{id_, path.id, *path.claimed});
}

} // namespace rdsd
