#include "actors/daemon/reloader.hpp"

#include "actors/events/raise.hpp"
#include "actors/os/machine.hpp"
#include "actors/runtime/log.hpp"

#include <fmt/core.h>

namespace rdsd {
namespace {

/// A node without a list of addresses owns all of its machine's that `peer` does not give away.
/// Bound sockets and routed flows rely on which those are.
result<> check_ownership(const node_settings& running, const node_settings& wanted) {
  if (!running.addresses.empty())
    return {};
  machine host_machine;
  for (const auto* side : {&running, &wanted})
    for (const auto& [address, detour] : side->dial_instead)
      if (running.dial_instead.contains(address) != wanted.dial_instead.contains(address) &&
          host_machine.has(address))
        return failure{EINVAL, fmt::format("it takes a restart to add or remove the peer {}, since "
                                           "this host has that address",
                                           to_string(address))};
  return {};
}

void warn_of_lost_guards(const node_settings& before, const node_settings& after) {
  if (before.admission.needs_key && !after.admission.needs_key)
    log::warning("this node no longer requires a key of its peers");
  if (!before.admission.allowed_peers.empty() && after.admission.allowed_peers.empty())
    log::warning("this node no longer has a list of allowed peers");
}

} // namespace

reloader::reloader(node_context& first, config::configuration given, fitter fit,
                   std::function<void()> on_commit,
                   std::function<void(bool is_under_way)> on_reload)
    : node_(first), given_(std::move(given)), fit_(std::move(fit)),
      on_commit_(std::move(on_commit)), on_reload_(std::move(on_reload)), status_{given_.file} {}

result<std::string> reloader::reload(const asker& waiting) {
  if (on_reload_)
    on_reload_(true);
  auto outcome = reread(waiting);
  if (on_reload_)
    on_reload_(false);
  const bool is_put_off = !outcome && outcome.error().code == EINPROGRESS;
  if (!std::exchange(is_put_off_, is_put_off) && is_put_off)
    log::info("not reloaded yet: {}", outcome.error().text);
  if (is_put_off) {
    if (!waiting)
      retry_.start(std::chrono::milliseconds{100});
    return outcome;
  }
  node_.counters.add(outcome ? counter::reloads : counter::reloads_refused);
  status_.last_error = outcome ? "" : outcome.error().text;
  if (outcome) {
    log::info("{}", *outcome);
    return outcome;
  }
  failure refusal{outcome.error().code, "cannot reload, so nothing changes: " + status_.last_error};
  log::error("{}", refusal.text);
  raise_event(node_, {.kind = node_event_kind::reload_refused}); // The reason may quote the file.
  return refusal;
}

result<std::string> reloader::reread(const asker& waiting) {
  auto fresh = config::load(given_.file, given_.flags, given_.sets);
  if (!fresh)
    return fresh.error();
  if (const auto read = config::read_keys(fresh->settings); !read)
    return read.error();
  if (const auto sound = check(fresh->settings); !sound)
    return sound.error();
  const auto changed = change(std::move(*fresh), waiting);
  auto summary = fmt::format("reloaded generation {}: changed {}", status_.generation,
                             changed.empty() ? "nothing" : config::listed(changed));
  if (!given_.overridden.empty())
    summary += "; flags override " + config::listed(given_.overridden);
  if (!status_.set.empty())
    summary += "; still as set at run time: " + config::listed(status_.set);
  return summary;
}

result<config::configuration> reloader::try_sets(config::layer sets) {
  auto wanted = config::with_sets(given_, std::move(sets));
  if (!wanted)
    return wanted;
  if (const auto read = config::read_keys(wanted->settings, &given_.settings); !read)
    return read.error();
  // Only a reload looks the same names up again, so no other setting depends on the name service.
  if (const auto& running = given_.settings.partitions;
      wanted->settings.partitions.declarations() == running.declarations())
    wanted->settings.partitions = running;
  wanted->settings.classes.keep_accounts_of(given_.settings.classes);
  if (const auto sound = check(wanted->settings); !sound)
    return sound.error();
  return wanted;
}

void reloader::adopt(config::configuration wanted, const asker& waiting) {
  if (const auto changed = change(std::move(wanted), waiting); !changed.empty())
    log::info("generation {}: changed {}", status_.generation, config::listed(changed));
}

result<> reloader::check(node_settings& wanted) {
  if (auto found = accounts_.resolve(wanted.partitions); !found)
    return found;
  if (auto found = class_users_.resolve(wanted.classes); !found)
    return found;
  if (const auto changed = config::live_changes(given_.settings, wanted); !changed)
    return changed.error();
  return check_ownership(given_.settings, wanted);
}

config::name_list reloader::change(config::configuration wanted, const asker& waiting) {
  auto changed = *config::live_changes(given_.settings, wanted.settings);
  if (changed.empty()) {
    rt::tell(waiting, answers_due{});
  } else {
    commit(fit_(wanted.settings));
    rt::tell(node_.node, settings_changed{waiting, {waiting, {}}});
    raise_event(node_, {.kind = node_event_kind::configuration_changed,
                        .text = fmt::format("generation {}: changed {}", status_.generation,
                                            config::listed(changed))});
  }
  given_ = std::move(wanted);
  status_.set = config::names_in(given_.sets);
  return changed;
}

void reloader::commit(const node_settings& next) {
  if (next.log_level && next.log_level != node_.settings.log_level)
    log::set_level(*next.log_level);
  warn_of_lost_guards(node_.settings, next);
  node_.set_settings(next);
  on_commit_();
  ++status_.generation;
}

} // namespace rdsd
