#pragma once

#include "actors/group/held_link.hpp"
#include "actors/runtime/self.hpp"
#include "transport/protocol/links/link_health.hpp"

namespace rdsd {

/// The part of a link group that asks its links for signs of life, and runs the two ticks.
class group_prober {
public:
  group_prober(rt::self<link_group_actor> self, const node_settings& settings,
               const std::map<link_id, held_link>& links)
      : self_(self), settings_(settings), links_(links),
        health_(settings.health_tick(), settings.peer_timeout),
        health_timer_(self.home(), self.reminder<health_tick>()),
        idle_timer_(self.home(), self.reminder<idle_tick>()) {}

  /// For a link that can be probed. Its first probe measures the round trip.
  void add(link_id link, bool is_marked) {
    health_.add(link, is_marked);
    probe(link);
    await_idle_tick();
  }
  void remove(link_id link) { health_.remove(link); }

  /// Whatever has been heard on it lately. The link must have been added.
  void probe(link_id link) {
    if (!ask(link, {}))
      rt::tell(links_.at(link).handle, link_check{});
  }
  /// Unless it has been heard within a tick, or cannot be probed.
  void check(link_id link) { ask(link, settings_.health_tick()); }

  /// While a link `is_confirming` the ticks go on, and all are asked: those that could vouch for it
  /// may be dead, and then it must take their place.
  void on(const link_heard& message, bool is_confirming) {
    health_.heard(message.link, message.round_trip);
    if (!health_.is_waiting() && !is_confirming)
      health_timer_.cancel();
  }

  link_health::verdict on_health_tick(bool is_confirming) {
    auto found = health_.tick();
    for (const auto link : found.witnesses)
      rt::tell(links_.at(link).handle, link_check{settings_.health_tick()});
    if (is_confirming)
      ask_all(settings_.health_tick());
    if (health_.is_waiting())
      health_timer_.start(settings_.health_tick());
    return found;
  }

  void on_idle_tick() {
    ask_all(settings_.probe_interval / 2);
    await_idle_tick();
  }

  void follow_settings() {
    health_.set_times(settings_.health_tick(), settings_.peer_timeout);
    if (health_timer_.is_running())
      health_timer_.start(settings_.health_tick());
    if (idle_timer_.is_running()) {
      idle_timer_.cancel();
      await_idle_tick();
    }
  }

  bool is_suspect(link_id link) const { return health_.is_suspect(link); }

private:
  bool ask(link_id link, rt::clock::duration quiet) {
    if (!health_.ask(link))
      return false;
    rt::tell(links_.at(link).handle, link_check{quiet});
    if (!health_timer_.is_running())
      health_timer_.start(settings_.health_tick());
    return true;
  }

  void ask_all(rt::clock::duration quiet) {
    for (const auto& [link, each] : links_)
      ask(link, quiet);
  }

  /// All groups come to the same moment, so that an idle loop wakes once for them all.
  void await_idle_tick() {
    const auto interval = settings_.probe_interval;
    if (!links_.empty() && !idle_timer_.is_running())
      idle_timer_.start(interval - self_.now().time_since_epoch() % interval);
  }

  rt::self<link_group_actor> self_;
  const node_settings& settings_;
  const std::map<link_id, held_link>& links_;
  link_health health_;
  rt::timer health_timer_;
  rt::timer idle_timer_;
};

} // namespace rdsd
