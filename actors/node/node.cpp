#include "actors/node/node.hpp"

#include "actors/events/events.hpp"
#include "actors/events/raise.hpp"
#include "actors/kernel/kernel_door.hpp"
#include "actors/names/name_desk.hpp"
#include "actors/node/destination_book.hpp"
#include "actors/node/flow_router.hpp"
#include "actors/node/peer_directory.hpp"
#include "actors/node/rail_keeper.hpp"
#include "actors/node/recovery.hpp"
#include "actors/node/service_desk.hpp"
#include "actors/node/socket_directory.hpp"
#include "actors/node/status_rounds.hpp"
#include "actors/runtime/log.hpp"
#include "actors/runtime/spawn.hpp"
#include "transport/journal/image.hpp"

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
        routes_(context, sockets_, peers_, destinations_), rails_(context, peers_),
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
        routes_.restore(route);
      else
        routes_.on(route);
    for (const auto& [epoch, each] : past->connections)
      routes_.forget_if_unused(each.key.remote);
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
    routes_.release_all(message.socket);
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

  void on(route_wanted& message) { routes_.on(message); }
  void on(route_released& message) { routes_.on(message); }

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

  void on(knock_unanswered& message) { routes_.forget_if_unused(message.address); }

  void on(connection_ended& message) { peers_.on(message); }
  void on(link_group_ended& message) { peers_.on(message); }

  void on(reset_request& message) {
    for (const auto& group : peers_.groups(message.peer)) {
      rt::tell(group,
               reset_link{{}, {ECONNRESET, "reset by the operator"}, {message.collector, {}}});
      ++message.due->count;
    }
  }

  void on(host_changed& /*message*/) { rails_.survey(); }

  void on(peer_rails& message) { peers_.on(std::move(message)); }
  void on(review_due& /*message*/) { peers_.grant_claims(); }

  void on(steer_request& message) {
    if (rails_.keep_mode(message.order)) {
      rt::tell(message.collector, reset_done{1});
      ++message.due->count;
    }
    for (const auto& group : peers_.groups()) {
      rt::tell(group, steer_links{message.order, {message.collector, {}}});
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
    const auto answer = [&message](status_part part) {
      rt::tell(message.collector, std::move(part));
      ++message.due->count;
    };
    answer({context_.commons->rails});
    answer({sockets_.users().describe(message.only_user)});
    answer({sockets_.describe_partitions()});
    answer({describe_events(context_, message.only_user)});
    if (message.lists_services)
      answer({names_.describe(message.only_user)});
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
  flow_router routes_;
  rail_keeper rails_;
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
