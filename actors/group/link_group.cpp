#include "actors/group/link_group.hpp"

#include "actors/events/peer_herald.hpp"
#include "actors/group/group_dialer.hpp"
#include "actors/group/group_lanes.hpp"
#include "actors/group/group_prober.hpp"
#include "actors/group/group_reports.hpp"
#include "actors/group/group_roster.hpp"
#include "actors/group/group_status.hpp"
#include "actors/kernel/group_kernel_links.hpp"
#include "actors/runtime/log.hpp"
#include "actors/runtime/spawn.hpp"
#include "transport/security/keyring.hpp"

#include <sys/random.h>

#include <deque>

namespace rdsd {
namespace {

/// How long a link that has not failed stays open for the peer to read why it is closed.
constexpr std::chrono::milliseconds parting_time{200};

std::vector<subnet> dialable_subnets(const node_settings& settings) {
  auto allowed = settings.dial_subnets;
  for (const auto& [address, detour] : settings.dial_instead)
    allowed.push_back({address});
  return allowed;
}

path_plan plan_for(const node_context& node) {
  // RDMA is dialed last, since a peer that keeps only one link keeps the later.
  std::vector<transport_kind> transports;
  for (const auto& driver : node.drivers)
    transports.insert(transports.begin(), driver->kind());
  return {std::move(transports), dialable_subnets(node.settings)};
}

/// Not `node_context::draw` alone, which follows from what every hello says.
std::uint64_t secret_token(node_context& node) {
  std::uint64_t token = 0;
  return getrandom(&token, sizeof token, GRND_NONBLOCK) > 0 && token != 0 ? token : node.draw();
}

std::string key_remark(const node_context& node, const greeted_link& link) {
  if (link.key)
    return ", with key " + to_string(*link.key);
  return node.settings.keys ? ", without a key" : "";
}

class link_group {
public:
  using handle = link_group_actor;
  static constexpr std::string_view kind = "link group";

  link_group(rt::self<handle> self, node_context& node, ip_address address, rails_changed ours)
      : self_(self), node_(node), ended_(node.node, {self.handle()}), address_(address),
        plan_(plan_for(node)), set_(node.commons->links_made), lanes_(self, node),
        dialer_(self, node, set_, plan_), prober_(self, node.settings, links_),
        kernel_(self, node, plan_, dialer_.schedule()),
        review_timer_(self.home(), self.reminder<review_due>()) {
    plan_.set_ours(std::move(ours.rails));
    plan_.set_modes(std::move(ours.modes));
  }
  link_group(const link_group&) = delete;
  link_group& operator=(const link_group&) = delete;
  ~link_group() {
    for (const auto& [id, each] : links_)
      rt::tell(each.handle, link_close{{ECONNABORTED, "its link group has ended"}});
  }

  void on(transmit& message) { lanes_.on(message); }
  void on(tag_freed& message) { lanes_.on(message); }
  void on(review_due& /*message*/) { review(); }
  void on(retire& /*message*/) { self_.quit(); }

  void on(return_borrowed& message) {
    for (const auto& [id, each] : links_)
      rt::tell(each.handle, message);
    kernel_.on(message);
  }

  void on(kernel_link_offered& message) { take_sign_of_kernel(message); }
  void on(kernel_knock& message) { take_sign_of_kernel(message); }

  void on(wind_down& message) {
    kernel_.on(message);
    review();
  }

  void on(link_demand& message) {
    lanes_.on(message);
    kernel_.on(message);
    if (links_.empty())
      review();
  }

  void on(enroll& message) {
    lose(lanes_.on(message), {ECONNABORTED, "one of its connections was replaced"});
    review();
  }

  void on(withdraw& message) {
    lose(lanes_.on(message), {ECONNABORTED, "one of its connections has left it"});
    kernel_.on(link_demand{message.key, false});
    review();
  }

  void on(link_offered& message) {
    if (const auto taken = adopt(message.link); !taken)
      rt::tell(message.link.handle, link_close{taken.error()});
    review();
  }

  void on(link_closed& message) {
    lose(message.link, message.cause);
    kernel_.on(message);
    review();
  }

  void on(dial_ended& message) {
    const bool kernel_dial_failed = kernel_.on(message);
    if ((dialer_.on(message) || kernel_dial_failed) && links_.empty() &&
        dialer_.schedule().has_failed_everywhere() && !kernel_.is_trying())
      give_up_for_now(message.cause.text);
    review();
  }

  void on(link_news& message) {
    if (message.roster)
      set_.take_roster(message.link, std::move(*message.roster));
    for (const auto& drop : message.drops)
      if (const auto dropped = set_.take_drop(message.link, drop))
        lose(dropped->id, {ECONNABORTED, dropped->text}, dropped->reason, false);
    for (const auto& opening : message.openings)
      lanes_.take(message.link, opening);
    review();
  }

  void on(rails_changed& message) {
    plan_.set_ours(std::move(message.rails));
    plan_.set_modes(std::move(message.modes));
    review();
  }

  void on(lane_stalled& message) { prober_.check(lanes_.link_of(message.link)); }
  void on(idle_tick& /*message*/) { prober_.on_idle_tick(); }

  void on(link_heard& message) {
    const bool was_suspect = prober_.is_suspect(message.link);
    prober_.on(message, set_.has_unconfirmed());
    if (const auto found = links_.find(message.link); found != links_.end() && message.round_trip) {
      found->second.round_trip = message.round_trip;
      ++found->second.probes_answered;
      probe_round_trips_.add(*message.round_trip);
    }
    if (was_suspect)
      review();
  }

  void on(health_tick& /*message*/) {
    const bool is_confirming = set_.has_unconfirmed();
    const auto [silent, expired, witnesses] = prober_.on_health_tick(is_confirming);
    node_.counters.add(counter::links_silent, silent.size() + expired.size());
    for (const auto id : silent)
      lose(id, {ETIMEDOUT, "it went silent while the peer answered on another link"},
           drop_reason::silent);
    for (const auto id : expired)
      lose(id,
           {ETIMEDOUT,
            fmt::format("the peer was silent for {} ms", node_.settings.peer_timeout.count())},
           drop_reason::silent);
    if (!expired.empty() && links_.empty())
      lanes_.tell_of_loss(true);
    if (is_confirming || !silent.empty() || !expired.empty())
      review();
  }

  void on(reset_link& message) {
    std::vector<link_id> doomed;
    for (const auto& [id, each] : links_)
      if (message.link == link_id{} || id == lanes_.link_of(message.link))
        doomed.push_back(id);
    for (const auto id : doomed)
      lose(id, message.cause);
    message.reply->links = static_cast<std::uint32_t>(doomed.size());
    if (message.link == link_id{})
      message.reply->links += kernel_.reset(message.cause);
    review();
  }

  void on(steer_links& message) {
    for (const auto& [path, each] : set_.entries())
      if (steer(message.order, path, each))
        ++message.reply->links;
    message.reply->links += kernel_.steer(message.order);
    review();
  }

  void on(follow_settings& message) {
    plan_.set_allowed(dialable_subnets(node_.settings));
    prober_.follow_settings();
    follow_classes();
    for (const auto& [id, each] : links_)
      rt::tell(each.handle, turn_due{});
    dialer_.schedule().end_slow_waits(); // What stood in a dial's way may be gone.
    const auto crossed = lanes_.bar_forbidden();
    std::vector<std::pair<link_id, failure>> revoked;
    for (const auto& [id, each] : links_) {
      if (const auto allowed = check(each.credentials); !allowed)
        revoked.emplace_back(id, allowed.error());
      else if (crossed.contains(id))
        revoked.emplace_back(id, failure{EACCES, "one of its connections is no longer allowed"});
    }
    for (const auto& [id, cause] : revoked)
      lose(id, cause, drop_reason::disabled);
    message.reply->links = static_cast<std::uint32_t>(revoked.size()) + kernel_.close_forbidden();
    node_.counters.add(counter::links_revoked, message.reply->links);
    review();
  }

  void on(status_query& message) {
    auto addresses = lanes_.remote_addresses();
    if (!links_.empty() || addresses.empty())
      addresses.insert(address_);
    peer_status status{{addresses.begin(), addresses.end()},
                       set_.peer().node_id,
                       set_.peer().incarnation,
                       dialer_.schedule().is_dialing() || !lanes_.needy().empty(),
                       links_.empty() ? last_error_ : "",
                       level_,
                       describe_links(node_, set_, plan_, lanes_, links_),
                       self_.handle().id(),
                       resets_,
                       probe_round_trips_,
                       set_.peer().release};
    kernel_.describe(status);
    message.reply->content = std::move(status);
  }

private:
  template <class Message>
  void take_sign_of_kernel(Message& message) {
    kernel_.on(message);
    for (const auto& [id, each] : links_) // Their host may have been rebooted.
      if (set_.peer_has_groups())
        prober_.probe(id);
    review();
  }

  /// Does all that the last message has made possible.
  void review() {
    while (!settle_links() || !settle_lanes())
      continue;
    kernel_.review(!links_.empty());
    is_known_unreachable_ = is_known_unreachable_ && !kernel_.has_links();
    if (links_.empty())
      dialer_.find_first_link(kernel_.to_dial(lanes_.needy()));
    else
      dialer_.complete_group(lanes_.leads(), lanes_.marked_paths(plan_));
    auto next = dialer_.schedule().deadline();
    const auto down_at = herald_.review(node_, address_, !links_.empty() || kernel_.has_links(),
                                        node_.settings.connect_timeout, self_.now());
    for (const auto& other : {set_.next_trust(self_.now()), kernel_.deadline(), down_at})
      if (other)
        next = std::min(*other, next.value_or(*other));
    while (!parting_.empty() && parting_.front().first <= self_.now())
      parting_.pop_front();
    if (!parting_.empty())
      next = std::min(parting_.front().first, next.value_or(link_time::max()));
    if (next)
      review_timer_.start(*next - self_.now());
    else
      review_timer_.cancel();
  }

  /// These two return false if they have closed a link, which calls for another look.
  bool settle_links() {
    if (const auto* theirs = set_.confirm())
      rosters_.learn(*theirs);
    const auto weeds = set_.weed(plan_, node_.settings.connect_timeout, self_.now());
    for (const auto& [id, reason, text] : weeds)
      lose(id, {ECONNABORTED, text}, reason);
    if (weeds.empty() && set_.peer_has_groups())
      rosters_.publish(links_);
    return weeds.empty();
  }

  bool settle_lanes() {
    auto candidates = set_.candidates(plan_, self_.now());
    std::vector<address_pair> pairs;
    for (auto& each : candidates) {
      each.doubtful = each.doubtful || prober_.is_suspect(each.link);
      pairs.push_back(each.path.ends);
    }
    const auto level = redundancy_of(pairs, plan_.ours(), plan_.theirs());
    if (const auto before = std::exchange(level_, level);
        before != level && std::max(before, level) > redundancy::single) {
      log::info("peer {}: redundancy is {}", to_string(address_), to_string(level));
      raise_peer_event(node_, node_event_kind::redundancy_changed, address_,
                       fmt::format("redundancy is {}", to_string(level)));
    }
    const auto [broken, doubted] = lanes_.arrange(std::move(candidates), plan_);
    for (const auto id : doubted)
      prober_.probe(id);
    for (const auto& [id, cause] : broken)
      lose(id, cause);
    return broken.empty();
  }

  void follow_classes() {
    const bool peer_takes_marks = (set_.peer().features & feature_classes) != 0;
    plan_.set_marks(peer_takes_marks ? node_.settings.classes.marks() : std::vector<class_mark>{});
  }

  result<> check(const link_credentials& link) const {
    return node_.settings.admission.check_link(link, ids_of(node_.settings.keys));
  }

  result<> adopt(const greeted_link& link) {
    const link_path path{{link.dialed ? link.dialers.from : link.theirs.to,
                          link.dialed ? link.dialers.to : link.theirs.from},
                         link.transport,
                         link.dialers.dscp};
    if (plan_.own_mode(path) == link_mode::disabled)
      return failure{EPERM, std::string{plan_.own_obstacle(path)}};
    const link_credentials credentials{
        path.ends.remote, link.dialed ? std::nullopt : std::optional{link.remote.address}, link.key,
        link.preferred_key};
    if (auto allowed = check(credentials); !allowed) // A reload may have overtaken its handshake.
      return allowed;
    link_set::arrival news{link.id, path, link.dialed, link.theirs, link.dialers};
    news.theirs.features &= node_.features | feature_rdma;
    const auto replaced = set_.admit(news, node_.commons->links_made);
    if (!replaced)
      return replaced.error();
    for (const auto id : *replaced)
      close(id, {EALREADY, "a newer link has replaced it"}, false);
    if (links_.empty())
      address_ = path.ends.remote;
    if (set_.peer().incarnation != link.theirs.incarnation)
      meet(link);
    set_.add(news, secret_token(node_), self_.now());
    follow_classes();
    lanes_.meet(news.theirs);
    lanes_.add_link(link.id, link.handle, path);
    links_[link.id] = {link.handle, link.local, link.remote, credentials};
    if (link.dialed)
      plan_.remember(path.ends);
    if (link.transport == transport_kind::tcp)
      dialer_.schedule().hasten({path.ends, transport_kind::rdma});
    rt::tell(
        link.handle,
        link_adopt{self_.handle(), {self_.handle(), {link.id, {EIO, "the link's actor failed"}}}});
    if (set_.peer_has_groups())
      prober_.add(link.id, path.dscp != 0);
    is_known_unreachable_ = false;
    report_link_up(node_, path, link.dialed ? "dialed" : "accepted", key_remark(node_, link));
    return {};
  }

  void meet(const greeted_link& link) {
    if (set_.peer().incarnation != 0) {
      node_.counters.add(counter::peer_restarts);
      log::warning("peer {}: restarted, and has lost its state", to_string(address_));
      raise_peer_event(node_, node_event_kind::peer_restarted, address_);
    }
    plan_.meet((link.theirs.features & feature_rdma) != 0, link.remote.address.is_loopback());
  }

  void close(link_id id, const failure& cause, bool is_fault) {
    // Whoever found a malformed frame has counted it, so the link is not told that it was one.
    rt::tell(links_.at(id).handle,
             link_close{{cause.code == EPROTO ? ECONNABORTED : cause.code, cause.text}});
    links_.erase(id);
    set_.remove(id, cause, is_fault, self_.now());
    lanes_.remove_link(id);
    prober_.remove(id);
  }

  /// Does nothing if the link has gone already.
  void lose(link_id id, const failure& cause, drop_reason reason = drop_reason::failed,
            bool tells_peer = true) {
    const auto* found = set_.find(id);
    if (found == nullptr)
      return;
    const auto& path = found->first;
    const auto& link = found->second.latest;
    const bool is_fault = reason != drop_reason::disabled && reason != drop_reason::surplus;
    report_link_end(node_, path, cause.text, is_fault);
    resets_ += is_fault ? 1 : 0;
    last_error_ = cause.text;
    dialer_.schedule().lost(path, self_.now() - link.since, cause.code == EPROTO, self_.now(),
                            node_.draw());
    const drop_frame drop{link.dialed, link.dial, reason};
    if (!is_fault && tells_peer && set_.peer_has_groups()) {
      // The peer closes it on reading this. A bare hang-up would pass for a failure there.
      auto leaving = std::exchange(links_.at(id).handle, {});
      rt::tell(leaving, transmit{id, packet::of_control(encode(drop))});
      rt::tell(leaving, return_borrowed{});
      parting_.emplace_back(self_.now() + parting_time, rt::envelope<link_close>{leaving, {cause}});
    }
    close(id, cause, is_fault);
    if (links_.empty())
      lanes_.tell_of_loss(false);
    for (const auto& [other, each] : links_)
      if (tells_peer)
        rt::tell(each.handle, transmit{other, packet::of_control(encode(drop))});
  }

  void give_up_for_now(const std::string& why) {
    last_error_ = why;
    if (!kernel_.has_links() && !std::exchange(is_known_unreachable_, true))
      log::warning("peer {}: unreachable, and being retried: {}", to_string(address_), why);
    if (!kernel_.has_links())
      herald_.give_up(node_, address_, why);
    if (!lanes_.needy().empty())
      lanes_.tell_of_loss(true);
  }

  /// Returns whether the order applies to this path.
  bool steer(const link_order& order, const link_path& path, const link_set::entry& each) {
    const bool is_by_address =
        order.address == path.ends.local || order.address == path.ends.remote;
    if (order.number != each.number && !is_by_address)
      return false;
    if (!each.is_up && order.mode.value_or(link_mode::enabled) == link_mode::enabled)
      dialer_.schedule().hasten(path);
    if (!order.mode) {
      if (each.is_up && set_.peer_has_groups())
        prober_.probe(each.latest.id);
      return true;
    }
    if (*order.mode == link_mode::enabled)
      set_.forgive(path);
    // The node keeps the mode of an address that it knows, and that replaces those of its links.
    const bool is_kept = is_by_address && plan_.mode_at(order.address) == *order.mode;
    return plan_.set_mode(path, is_kept ? link_mode::enabled : *order.mode);
  }

  rt::self<handle> self_;
  node_context& node_;
  rt::envelope<link_group_ended> ended_;
  /// The peer's address in logs.
  ip_address address_;
  path_plan plan_;
  link_set set_;
  std::map<link_id, held_link> links_;
  std::deque<std::pair<link_time, rt::envelope<link_close>>> parting_;
  group_lanes lanes_;
  group_dialer dialer_;
  group_prober prober_;
  group_kernel_links kernel_;
  peer_herald herald_;
  group_roster rosters_{node_, set_, plan_};
  redundancy level_ = redundancy::down;
  rt::timer review_timer_;
  std::string last_error_;
  std::uint64_t resets_ = 0;
  round_trip_histogram probe_round_trips_;
  bool is_known_unreachable_ = false;
};

} // namespace

link_group_actor spawn_link_group(node_context& node, const ip_address& address,
                                  std::vector<rail> rails) {
  return rt::spawn<link_group>(*node.home, std::ref(node), address,
                               rails_changed{std::move(rails), node.commons->modes});
}

} // namespace rdsd
