#include "actors/socket/socket_outlet.hpp"

#include "actors/classes/choice.hpp"
#include "transport/journal/log.hpp"

#include <algorithm>

namespace rdsd {
namespace {

/// Every loop's log hears this often how far a flow is, so that what one knew of it long ago cannot
/// seem to lie ahead when the index wraps.
constexpr std::uint32_t journal_lap = 1U << 28;

/// Unlike the number of any class.
constexpr std::uint16_t by_type_of_service = 256;

failure bad_record() {
  return {EPROTO, "a datagram's record is invalid"};
}

} // namespace

socket_outlet::socket_outlet(rt::self<socket_actor> self, node_context& node,
                             std::shared_ptr<channel::mapping> memory, socket_id id,
                             const user_account& account, partition_gate& gate,
                             pong_taker take_pongs, socket_inheritance* inherited)
    : self_(self), node_(node), memory_(std::move(memory)), id_(id), account_(account), gate_(gate),
      take_pongs_(std::move(take_pongs)),
      reader_(inherited == nullptr ? channel::send_reader{*memory_} : std::move(inherited->reader)),
      local_source_(std::make_shared<channel_source>(memory_)), routes_(reader_.slot_count()),
      deadline_timer_(self.home(), self.reminder<deadline_passed>()) {
  if (inherited == nullptr)
    return;
  bound_ = inherited->bound;
  class_ = wanted_class();
  for (auto& [flow, destination, connection, source_address, offered, traffic_class] :
       inherited->routes) {
    routes_[slot_of(flow)] = {connection ? stage::remote : stage::routing,
                              flow,
                              destination,
                              source_address,
                              connection,
                              offered};
    routes_[slot_of(flow)].is_met = static_cast<bool>(connection); // It has numbered datagrams.
    routes_[slot_of(flow)].traffic_class =
        connection && !node.settings.classes.is_empty() ? traffic_class : class_;
  }
}

socket_outlet::~socket_outlet() {
  for (const auto& way : routes_)
    if (way.now == stage::remote)
      rt::tell(way.connection, flow_end{name_of(way), way.id});
}

result<> socket_outlet::resume() {
  const bool watches_peers = memory_->state().events_enabled != 0;
  for (std::uint32_t slot = 0; slot < routes_.size(); ++slot) {
    const bool is_idle = routes_[slot].now == stage::unrouted;
    const bool is_watched =
        watches_peers && bound_ && can_send(*bound_, reader_.flow(slot).destination);
    if (auto resumed = is_idle && is_watched ? ask_for_route(slot) : advance(slot); !resumed)
      return resumed;
  }
  return {};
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
    if (slot >= routes_.size()) {
      routes_.resize(slot + 1);
      ages_.resize(slot + 1);
    }
    if (reassigned)
      release(slot);
  }
  for (const auto& change : changes_)
    if (auto advanced = advance(change.slot); !advanced)
      return advanced;
  return {};
}

result<> socket_outlet::on(route_granted& message) {
  auto* way = find(message.flow);
  if (way == nullptr || way->now != stage::routing)
    return {};
  const auto slot = slot_of(message.flow);
  const auto& flow = reader_.flow(slot);
  if (message.refusal) {
    release(slot);
    return flow.outstanding() == 0 ? result<>{}
                                   : settle(slot, {*message.refusal, flow.outstanding()});
  }
  way->now = message.connection ? stage::remote : stage::local;
  way->source_address = message.source;
  way->connection = std::move(message.connection);
  way->offered = flow.start.index;
  way->is_met = message.is_met;
  if (way->now == stage::remote)
    rt::tell(way->connection,
             flow_open{name_of(*way), way->id, self_.handle(),
                       std::make_shared<channel_source>(
                           memory_, rt::envelope<route_lost>{self_.handle(), {way->id}}),
                       memory_->state().events_enabled != 0, gate_.member()});
  else
    tell_of_peer({way->id});
  return advance(slot);
}

/// Unless the flow is handed back, the connection has failed, and with it all knowledge of what it
/// had sent.
result<> socket_outlet::on(route_lost& message) {
  auto* way = find(message.flow);
  if (way == nullptr || way->now != stage::remote)
    return {};
  const auto slot = slot_of(message.flow);
  // A cancel may have crossed the message, and must still take effect.
  const bool may_offer_again = message.is_handed_back && !way->given_up;
  const auto unknown = may_offer_again ? 0 : way->offered - reader_.flow(slot).start.index;
  *way = {.id = way->id, .claimed = way->claimed};
  reader_.set_congested(slot, false);
  return unknown == 0 ? advance(slot) : settle(slot, {outcome::in_doubt_node_fault, unknown});
}

result<> socket_outlet::on(flow_drained& message) {
  auto* way = find(message.flow);
  if (way == nullptr || way->leaving != departure::draining)
    return {};
  way->leaving = departure::drained;
  return advance(slot_of(message.flow));
}

result<> socket_outlet::on(flow_report& message) {
  const auto* way = find(message.flow);
  if (way == nullptr || way->now != stage::remote)
    return {};
  if (message.settled && message.settled->result == outcome::refused_partition)
    gate_.note_refused_abroad({way->source_address, bound_->port}, *way->claimed,
                              message.settled->count);
  return message.settled ? settle(slot_of(message.flow), *message.settled) : bad_record();
}

result<> socket_outlet::on(flow_congestion& message) {
  auto* way = find(message.flow);
  if (way == nullptr || way->now == stage::unrouted)
    return {};
  way->congested = message.congested;
  reader_.set_congested(slot_of(message.flow), message.congested);
  return advance(slot_of(message.flow));
}

result<> socket_outlet::on(local_verdict& message) {
  auto* way = find(message.flow);
  if (way == nullptr)
    return {};
  const auto slot = slot_of(message.flow);
  way->offer_is_out = false;
  way->receiver = std::move(message.socket);
  way->congested = message.congested;
  reader_.set_congested(slot, message.congested);
  if (message.ending == intake::corrupt)
    return bad_record();
  if (message.ending == intake::foreign)
    return settle(slot,
                  {outcome::refused_partition, way->offered - reader_.flow(slot).start.index});
  if (message.ending == intake::no_socket) {
    const auto count = way->offered - reader_.flow(slot).start.index;
    node_.counters.add(counter::refusals_no_socket, count);
    return settle(slot, {outcome::refused_no_socket, count});
  }
  node_.counters.add(counter::datagrams_sent, message.accepted.count);
  return message.accepted.count == 0 ? advance(slot) : settle(slot, message.accepted);
}

result<> socket_outlet::on(deadline_passed& /*message*/) {
  next_deadline_ = send_terms{}.deadline;
  return advance_all();
}

bool socket_outlet::follow_class() {
  class_ = wanted_class();
  return std::ranges::any_of(routes_, [this](const route& way) {
    return way.now == stage::remote && way.traffic_class != class_;
  });
}

result<> socket_outlet::advance_all() {
  for (std::uint32_t slot = 0; slot < routes_.size(); ++slot)
    if (auto advanced = advance(slot); !advanced)
      return advanced;
  return {};
}

void socket_outlet::tell_of_peer(const peer_news& news) {
  auto* way = find(news.flow);
  if (way == nullptr || !way->claimed)
    return;
  way->is_met = way->is_met || !news.down;
  reader_.set_down(slot_of(news.flow), news.down);
  if (peers_.size() > 2 * channel::max_flows) // Most have lost their slot.
    peers_.clear();
  const endpoint peer{way->claimed->address};
  auto& told = peers_[peer.address];
  if (news.restarted_as != 0 && std::exchange(told.epoch, news.restarted_as) != news.restarted_as)
    reader_.post(channel::notice_kind::peer_restarted, peer);
  if (std::exchange(told.down, news.down) != news.down)
    reader_.post(news.down ? channel::notice_kind::peer_down : channel::notice_kind::peer_up, peer);
}

result<> socket_outlet::regrade(const std::shared_ptr<void>& waiting) {
  for (const auto& way : routes_) {
    if (way.now == stage::remote)
      rt::tell(way.connection, flow_regraded{name_of(way), gate_.member(), waiting});
    if (way.now != stage::local || !way.congested)
      continue;
    // What waits for a full port may now be due a refusal. If not, the port says so again.
    flow_congestion cleared{way.id, false};
    if (auto offered = on(cleared); !offered)
      return offered;
  }
  return {};
}

socket_outlet::route* socket_outlet::find(flow_id id) {
  auto& way = routes_[slot_of(id)];
  return way.id == id ? &way : nullptr;
}

flow_name socket_outlet::name_of(const route& way) const {
  return {id_, bound_->port, way.claimed->port};
}

result<> socket_outlet::advance(std::uint32_t slot) {
  const auto& flow = reader_.flow(slot);
  auto& way = routes_[slot];
  if (way.now == stage::remote && (way.traffic_class != class_ || way.leaving != departure::none))
    if (auto changed = change_class(slot); !changed)
      return changed;
  if (flow.outstanding() == 0) {
    ages_[slot].clear();
    way.given_up.reset();
    if (!keeps_idle(way))
      release(slot);
    return {};
  }
  ages_[slot].note(flow.start.index, flow.end.index, self_.now());
  if (way.now == stage::remote) {
    offer_remotely(slot, false);
    return {};
  }
  if (way.offer_is_out)
    return {};
  if (const auto due = due_surrender(slot))
    return settle(slot, {due->second.unsent, due->first.index - flow.start.index});
  if (way.now == stage::unrouted)
    return ask_for_route(slot);
  return way.now == stage::local && !way.congested ? offer_locally(slot) : result<>{};
}

std::uint16_t socket_outlet::wanted_class() const {
  const auto& state = memory_->state();
  if (node_.settings.classes.is_empty()) // No flow moves because a device comes or goes.
    return state.tos == 0 ? 0 : by_type_of_service;
  return class_for_flow(node_.settings.classes, state.chosen_class, state.tos,
                        node_.rdma_unavailable.empty(), account_.user())
      .number;
}

result<> socket_outlet::change_class(std::uint32_t slot) {
  auto& way = routes_[slot];
  if (way.leaving == departure::none) {
    way.leaving = departure::draining;
    rt::tell(way.connection, flow_leaving{name_of(way), {self_.handle(), {way.id}}});
  }
  if (way.leaving != departure::drained || way.offered != reader_.flow(slot).start.index)
    return {};
  rt::tell(way.connection, flow_end{name_of(way), way.id});
  way = {.id = way.id, .claimed = way.claimed};
  reader_.set_congested(slot, false);
  // One that wants to hear of its peers needs a route even while it is idle.
  const bool watches_peer = !closed_ && memory_->state().events_enabled != 0;
  return watches_peer ? ask_for_route(slot) : result<>{};
}

/// A route keeps its destination on the user's account, even if nobody has ever answered there. A
/// socket with events wants to hear when somebody does, and may spend half of the limit on that.
bool socket_outlet::keeps_idle(const route& way) const {
  if (closed_)
    return false;
  return way.now != stage::remote || way.is_met ||
         (memory_->state().events_enabled != 0 &&
          account_.used(resource::destinations) <= account_.limit(resource::destinations) / 2);
}

/// The place before which the flow's datagrams must be given up now, if any, and why.
std::optional<std::pair<cursor, surrender>> socket_outlet::due_surrender(std::uint32_t slot) {
  auto& flow = reader_.flow(slot);
  if (flow.cancel)
    return std::pair{*std::exchange(flow.cancel, std::nullopt), surrender{}};
  if (reader_.shared_slot(slot).stopped != 0)
    return std::pair{flow.end,
                     surrender{outcome::refused_flow_stopped, outcome::in_doubt_flow_stopped}};
  auto next = next_deadline_;
  const auto expired = reader_.expired(slot, self_.now(), next);
  if (std::exchange(next_deadline_, next) != next)
    deadline_timer_.start(next - self_.now());
  if (expired.index == flow.start.index)
    return std::nullopt;
  return std::pair{expired, surrender{outcome::refused_deadline, outcome::in_doubt_deadline}};
}

result<> socket_outlet::ask_for_route(std::uint32_t slot) {
  const auto& destination = reader_.flow(slot).destination;
  if (!bound_ || !can_send(*bound_, destination))
    return failure{EPROTO, "a datagram has a destination that the socket cannot send to"};
  auto& way = routes_[slot];
  way = {stage::routing, make_flow_id(++routes_made_, slot), destination};
  way.traffic_class = class_ = wanted_class();
  rt::tell(node_.node, route_wanted{id_, way.id, *bound_, destination, memory_->state().tos});
  return {};
}

void socket_outlet::offer_remotely(std::uint32_t slot, bool hurry) {
  auto& flow = reader_.flow(slot);
  auto& way = routes_[slot];
  const auto start = [&] {
    return way.offered == flow.start.index ? std::optional{flow.start} : std::nullopt;
  };
  for (auto due = due_surrender(slot);
       due && (!way.given_up || is_before(*way.given_up, due->first.index));
       due = due_surrender(slot)) {
    const auto [end, why] = *due;
    rt::tell(way.connection, flow_cancel{name_of(way), start(), end, why});
    way.given_up = end.index;
    if (is_before(way.offered, end.index))
      way.offered = end.index;
  }
  // A mark that the flow has left behind would seem to lie ahead again when the index wraps.
  if (way.given_up && !is_before(flow.start.index, *way.given_up))
    way.given_up.reset();
  if (way.leaving != departure::none || (way.offered == flow.end.index && !hurry))
    return;
  rt::tell(way.connection, flow_offer{name_of(way), start(), flow.end.index,
                                      hurry || closed_ || reader_.is_filling_up()});
  way.offered = flow.end.index;
}

result<> socket_outlet::offer_locally(std::uint32_t slot) {
  const auto& flow = reader_.flow(slot);
  auto& way = routes_[slot];
  if (flow.destination.port == ping_port)
    return answer_pings(slot);
  way.offer_is_out = true;
  way.offered = flow.end.index;
  local_offer offer{way.source_address, flow.destination.address,
                    name_of(way),       self_.handle(),
                    local_source_,      flow.start,
                    flow.outstanding(), {self_.handle(), {way.id}},
                    gate_.member()};
  if (way.receiver)
    rt::tell(way.receiver, std::move(offer));
  else
    rt::tell(node_.node, port_lookup{flow.destination, std::move(offer)});
  return {};
}

result<> socket_outlet::answer_pings(std::uint32_t slot) {
  const auto& flow = reader_.flow(slot);
  const auto pings = local_source_->measure(flow.start, flow.outstanding());
  if (!pings)
    return bad_record();
  node_.journal->add(journal::concluded{id_, slot, pings->end.index, pings->count});
  auto taken = take_pongs_(flow.destination.address, pings->count);
  node_.journal->commit();
  return taken ? settle(slot, *pings) : taken;
}

result<> socket_outlet::settle(std::uint32_t slot, const settlement& settled) {
  const auto& [ending, count, payload_bytes, end] = settled;
  const bool arrived = ending == outcome::acknowledged;
  const auto failed =
      is_in_doubt(ending) ? counter::datagrams_in_doubt : counter::datagrams_refused;
  node_.counters.add(arrived ? counter::datagrams_acknowledged : failed, count);
  if (!arrived)
    node_.counters.add(discard_for(ending), count);
  gate_.count_sent(settled);
  // Failed records are marked one by one, and a successor must not deliver those that are.
  if (const auto& flow = reader_.flow(slot); !arrived && count <= flow.outstanding())
    node_.journal->write(journal::concluded{id_, slot, flow.start.index + count, count, ending});
  const auto before = reader_.flow(slot).start.index;
  auto written = arrived ? reader_.acknowledge(slot, count, payload_bytes, end)
                         : reader_.conclude(slot, count, ending);
  if (const auto after = reader_.flow(slot).start.index;
      written && (!arrived || before / journal_lap != after / journal_lap))
    node_.journal_everywhere(journal::applied{id_, slot, after});
  return written ? advance(slot) : written;
}

void socket_outlet::release(std::uint32_t slot) {
  const auto way = std::exchange(routes_[slot], {});
  if (way.now == stage::remote)
    rt::tell(way.connection, flow_end{name_of(way), way.id});
  if (way.claimed)
    rt::tell(node_.node, route_released{id_, way.id, *way.claimed});
}

} // namespace rdsd
