#include "actors/node/node.hpp"

#include "actors/events/events.hpp"
#include "actors/events/raise.hpp"
#include "actors/kernel/kernel_door.hpp"
#include "actors/names/name_desk.hpp"
#include "actors/node/destination_book.hpp"
#include "actors/node/peer_directory.hpp"
#include "actors/node/recovery.hpp"
#include "actors/node/service_desk.hpp"
#include "actors/node/socket_directory.hpp"
#include "actors/node/status_rounds.hpp"
#include "actors/runtime/log.hpp"
#include "actors/runtime/spawn.hpp"
#include "transport/journal/image.hpp"
#include "transport/protocol/delivery/flow_order.hpp"

namespace rdsd {
namespace {

/// A few times as long as an ack waits for a packet to take it along.
constexpr std::chrono::milliseconds last_acks_leave_within{10};

class node {
public:
  using handle = node_actor;
  static constexpr std::string_view kind = "node";

  node(rt::self<handle> self, node_context& context,
       const std::shared_ptr<const journal::image>& past, std::vector<open_request> survivors)
      : context_(context), stop_on_failure_(nullptr, [&context](void*) { context.stop(true); }),
        sockets_(context), peers_(context, self.reminder<review_due>()),
        destinations_(context, peers_), kernels_(self, context, peers_), rounds_(self.home()),
        desk_(context), names_(context, sockets_, desk_),
        idle_timer_(self.home(), self.reminder<idle_check>()) {
    if (context.ask_agent)
      desk_.serve(service_kind::management,
                  [&context](question asked) { context.ask_agent(asked); });
    serve_events(context, desk_);
    context.commons->rails = context.addresses->survey();
    auto flows = recover(context, *past, std::move(survivors), sockets_, peers_);
    names_.restore(*past);
    for (const auto& [epoch, each] : past->connections)
      if (each.charged_user)
        destinations_.restore(each.key, sockets_.users().account_of(*each.charged_user));
    for (auto& [route, is_routed] : flows)
      if (is_routed)
        join({route.sender, route.flow, route.source, route.destination, route.tos});
      else
        on(route);
    for (const auto& [epoch, each] : past->connections)
      if (!flows_to_.contains(each.key.remote))
        destinations_.forget_if_unmet(each.key.remote);
    watch_idleness();
  }

  void on(doorbell& message) { rt::tell(sockets_.by_cookie(message.cookie), message); }
  void on(open_request& message) { sockets_.open(std::move(message)); }
  void on(bind_request& message) { sockets_.bind(std::move(message)); }

  void on(port_released& message) {
    tell_senders_of(message);
    names_.forget(message.socket);
    sockets_.release(message.socket, message.lingers);
  }

  void on(share_request& message) { sockets_.share(message); }
  void on(name_request& message) { names_.on(message); }
  void on(sidr_query& message) { names_.on(message); }
  void on(review_wanted& message) { sockets_.review(message.user); }

  void on(socket_ended& message) {
    tell_senders_of(message.farewell);
    names_.forget(message.socket);
    sockets_.remove(message.socket);
    for (const auto& claim : order_.claims_of(message.socket))
      leave(claim);
    watch_idleness();
  }

  void on(source_request& message) {
    const auto source = context_.addresses->source_for(message.destination);
    *message.reply = source ? request_done{{}, *source} : request_done{source.error()};
  }

  void on(port_lookup& message) {
    if (message.destination.port == service_port &&
        context_.addresses->owns(message.destination.address))
      return std::visit([this](auto& parcel) { take_questions(parcel); }, message.parcel);
    auto holder = sockets_.by_port(message.destination);
    // A socket on the wildcard gets only what is meant for this node.
    if (holder && !context_.addresses->owns(message.destination.address))
      holder = nullptr;
    std::visit(
        [&holder](auto& parcel) {
          if (holder)
            rt::tell(holder, std::move(parcel));
          else
            parcel.verdict->ending = intake::no_socket;
        },
        message.parcel);
  }

  void on(route_wanted& message) {
    flow_order::claim wanted{message.sender, message.flow, message.source, message.destination};
    wanted.traffic_class = message.tos;
    if (wanted.source.address.is_wildcard()) {
      const auto source = context_.addresses->source_for(wanted.destination.address);
      if (!source)
        return refuse(wanted, outcome::refused_no_route);
      wanted.source.address = *source;
    }
    if (const auto first = join(wanted))
      grant(*first);
  }

  void on(route_released& message) {
    if (const auto* claim = order_.find(message.sender, message.destination);
        claim != nullptr && claim->flow == message.flow)
      leave(*claim);
  }

  void on(link_greeted& message) {
    const auto& theirs = message.link.theirs;
    const auto reject = [&message](int code, std::string why) {
      rt::tell(message.link.handle, link_close{{code, std::move(why)}});
    };
    if (theirs.incarnation == context_.incarnation)
      return reject(ELOOP, "this node has reached itself");
    if (!context_.addresses->owns(theirs.to))
      return reject(EADDRNOTAVAIL,
                    "it wants " + to_string(theirs.to) + ", which is not this node's");
    if (const auto allowed = context_.admit(theirs.from); !allowed)
      return reject(allowed.error().code, allowed.error().text);
    if (!peers_.has_heard_of(theirs.from) && !check_memory_reserve(context_)) {
      context_.counters.add(counter::refusals_shortage);
      return reject(ENOMEM, "this node is short of memory");
    }
    if (const auto group = peers_.identify(theirs.from, theirs.incarnation))
      rt::tell(group, link_offered{std::move(message.link)});
    else
      reject(ENOSPC, "this node is at its limit of peers");
  }

  void on(connection_wanted& message) {
    if (!peers_.knows(message.peer_incarnation))
      rt::tell(message.link, link_close{{ESTALE, "the peer has restarted since its hello"}});
    else if (!peers_.identify(message.key.remote, message.peer_incarnation) ||
             !peers_.connection_for(message.key))
      rt::tell(message.link, link_close{{ENOSPC, "this node is at its limit of connections"}});
  }

  void on(kernel_link_offered& message) { kernels_.on(message); }
  void on(kernel_knock& message) { kernels_.on(message); }
  void on(class_unserved& message) { rt::tell(peers_.merge_classes(message.key), message); }
  void on(wind_down& message) { kernels_.on(message); }
  void on(wind_down_check& message) { kernels_.on(message); }

  void on(knock_unanswered& message) {
    if (!flows_to_.contains(message.address))
      destinations_.forget_if_unmet(message.address);
  }

  void on(connection_ended& message) { peers_.on(message); }
  void on(link_group_ended& message) { peers_.on(message); }

  void on(reset_request& message) {
    for (const auto& group : peers_.groups(message.peer)) {
      rt::tell(group,
               reset_link{{}, {ECONNRESET, "reset by the operator"}, {message.collector, {}}});
      ++message.due->count;
    }
  }

  void on(host_changed& /*message*/) { survey_rails(); }

  void on(peer_rails& message) { peers_.on(std::move(message)); }
  void on(review_due& /*message*/) { peers_.grant_claims(); }

  void on(steer_request& message) {
    auto& order = message.order;
    const auto* own = find_rail(context_.commons->rails, order.address);
    if (const auto address = own != nullptr ? own->address : order.address;
        order.mode && order.number == link_id{} &&
        (own != nullptr || context_.addresses->owns(address) || peers_.has_heard_of(address) ||
         context_.commons->modes->contains(address))) {
      log::info("rail {}: {} by the operator", to_string(address), to_string(*order.mode));
      raise_event(context_, {.kind = node_event_kind::configuration_changed,
                             .local = {address},
                             .text = fmt::format("{} by the operator", to_string(*order.mode))});
      auto modes = *context_.commons->modes;
      modes[address] = *order.mode;
      context_.commons->modes = std::make_shared<address_modes::element_type>(std::move(modes));
      survey_rails(true);
      rt::tell(message.collector, reset_done{1});
      ++message.due->count;
    }
    for (const auto& group : peers_.groups()) {
      rt::tell(group, steer_links{order, {message.collector, {}}});
      ++message.due->count;
    }
  }

  void on(settings_changed& message) {
    sockets_.users().set_limits(context_.settings.limits);
    sockets_.follow_partitions(rt::sealed(message.collector, reset_done{}));
    ++message.due->count;
    for (const auto& each : sockets_.users().describe(std::nullopt))
      sockets_.review(each.user);
    for (const auto& group : peers_.groups()) {
      rt::tell(group, follow_settings{{message.collector, {}}});
      ++message.due->count;
    }
    watch_idleness();
  }

  void on(status_request& message) {
    rt::tell(message.collector, status_part{context_.commons->rails});
    rt::tell(message.collector, status_part{sockets_.users().describe(message.only_user)});
    rt::tell(message.collector, status_part{sockets_.describe_partitions()});
    message.due->count += 3;
    rt::tell(message.collector, status_part{describe_events(context_, message.only_user)});
    ++message.due->count;
    if (message.lists_services) {
      rt::tell(message.collector, status_part{names_.describe(message.only_user)});
      ++message.due->count;
    }
    const auto ask = [&](const auto& actors) {
      if (actors.empty())
        return;
      rounds_.begin({message.collector,
                     {actors.begin(), actors.end()},
                     static_cast<std::uint32_t>(message.datagrams_listed / actors.size())});
      message.due->count += actors.size();
    };
    ask(sockets_.all(message.only_user));
    ask(peers_.connections());
    ask(peers_.groups());
  }

  void on(session_change& message) {
    sessions_ += message.opened ? 1 : -1;
    watch_idleness();
  }

  void on(idle_check& /*message*/) {
    if (!is_idle())
      return;
    if (!is_draining_)
      log::info("stopping: no client for {} ms", context_.settings.idle_exit.count());
    context_.stop(false);
  }

  void on(drain& /*message*/) {
    is_draining_ = true;
    sockets_.close_all();
    watch_idleness();
  }

private:
  void take_questions(delivery& parcel) { desk_.take(parcel); }

  void take_questions(local_offer& parcel) {
    if (const auto account = sockets_.account_of(parcel.name.sender))
      desk_.take(parcel, account->user());
  }

  void survey_rails(bool has_new_modes = false) {
    auto rails = context_.addresses->survey();
    auto& known = context_.commons->rails;
    const auto& modes = context_.commons->modes;
    for (auto& each : rails) {
      if (const auto mode = modes->find(each.address); mode != modes->end())
        each.mode = mode->second;
      if (const auto* before = find_rail(known, each.address); !before || before->up != each.up)
        log::info("rail {}: {}", to_string(each.address), each.up ? "up" : "down");
    }
    raise_rail_events(context_, known, rails);
    if (std::exchange(known, rails) != rails || has_new_modes)
      for (const auto& group : peers_.groups())
        rt::tell(group, rails_changed{rails, modes});
  }

  std::optional<flow_order::claim> join(const flow_order::claim& wanted) {
    if (order_.find(wanted.socket, wanted.destination) == nullptr)
      ++flows_to_[wanted.destination.address];
    return order_.join(wanted);
  }

  void tell_senders_of(const port_released& closure) {
    const auto port = closure.port;
    const auto& unread = closure.unread;
    for (const auto& key : closure.connections) {
      closed_frame news{port};
      for (auto each = unread.lower_bound({key.remote, {}});
           each != unread.end() && each->first.first == key.remote &&
           news.unread.size() < closed_frame::max_senders;
           ++each)
        news.unread.emplace_back(each->first.second, each->second);
      rt::tell(peers_.find(key), port_closed{std::move(news)});
    }
    std::map<socket_id, std::uint32_t> by_socket;
    for (const auto& [source, count] : unread)
      by_socket[source.second] += count;
    for (const auto& [sender, address] : closure.local_senders)
      rt::tell(sockets_.by_id(sender), destination_closed{{address, port}, by_socket[sender]});
  }

  void grant(const flow_order::claim& claim) {
    const auto& source = claim.source.address;
    const auto& destination = claim.destination.address;
    connection_actor connection;
    if (!context_.addresses->owns(destination)) {
      if (source.is_loopback() && !destination.is_loopback() &&
          !context_.settings.dial_instead.contains(destination))
        return refuse(claim, outcome::refused_no_route);
      const auto account = sockets_.account_of(claim.socket);
      if (!account) // The socket has ended, and its claims are being given up.
        return;
      if (!context_.admit(destination, account->user()))
        return refuse(claim, outcome::refused_no_route);
      const auto wanted = sockets_.connection_class(claim.socket, claim.traffic_class);
      auto found = destinations_.connect(
          {source, destination, peers_.class_for(destination, wanted)}, account);
      if (const auto* refusal = std::get_if<outcome>(&found))
        return refuse(claim, *refusal);
      connection = std::get<connection_actor>(std::move(found));
    }
    rt::tell(
        sockets_.by_id(claim.socket),
        route_granted{claim.flow, source, std::move(connection), {}, peers_.has_met(destination)});
  }

  /// The socket gives the claim up in turn.
  void refuse(const flow_order::claim& claim, outcome why) {
    rt::tell(sockets_.by_id(claim.socket), route_granted{.flow = claim.flow, .refusal = why});
  }

  void leave(const flow_order::claim& claim) {
    const auto destination = claim.destination; // The claim is about to go.
    if (const auto next = order_.leave(claim.socket, destination))
      grant(*next);
    if (--flows_to_.at(destination.address) == 0) {
      flows_to_.erase(destination.address);
      destinations_.forget_if_unmet(destination.address);
    }
  }

  bool is_idle() const {
    return (is_draining_ || (context_.settings.on_demand && sessions_ == 0)) && sockets_.is_empty();
  }

  void watch_idleness() {
    if (is_idle())
      idle_timer_.start(is_draining_ ? last_acks_leave_within : context_.settings.idle_exit);
    else
      idle_timer_.cancel();
  }

  node_context& context_;
  std::shared_ptr<void> stop_on_failure_;
  socket_directory sockets_;
  peer_directory peers_;
  destination_book destinations_;
  kernel_door kernels_;
  status_rounds rounds_;
  service_desk desk_;
  name_desk names_;
  flow_order order_;
  std::map<ip_address, std::size_t> flows_to_;
  int sessions_ = 0;
  bool is_draining_ = false;
  rt::timer idle_timer_;
};

} // namespace

node_actor spawn_node(node_context& first, std::shared_ptr<const journal::image> past,
                      std::vector<open_request> survivors) {
  return rt::spawn<node>(*first.home, std::ref(first), std::move(past), std::move(survivors));
}

} // namespace rdsd
