#include "actors/daemon/reloader.hpp"

#include "actors/daemon/machine.hpp"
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
  if (before.door.needs_key && !after.door.needs_key)
    log::warning("this node no longer requires a key of its peers");
  if (!before.door.allowed_peers.empty() && after.door.allowed_peers.empty())
    log::warning("this node no longer has a list of allowed peers");
}

} // namespace

reloader::reloader(node_context& first, config::configuration given, fitter fit,
                   std::function<void()> on_commit)
    : node_(first), given_(std::move(given)), fit_(std::move(fit)),
      on_commit_(std::move(on_commit)), status_{given_.file} {}

result<std::string> reloader::reload(const asker& waiting) {
  auto outcome = reread(waiting);
  node_.counters.add(outcome ? counter::reloads : counter::reloads_refused);
  status_.last_error = outcome ? "" : outcome.error().text;
  if (outcome) {
    log::info("{}", *outcome);
    return outcome;
  }
  failure refusal{outcome.error().code, "cannot reload, so nothing changes: " + status_.last_error};
  log::error("{}", refusal.text);
  return refusal;
}

result<std::string> reloader::reread(const asker& waiting) {
  auto fresh = config::load(given_.file, given_.flags);
  if (!fresh)
    return fresh.error();
  if (const auto read = config::read_keys(fresh->settings); !read)
    return read.error();
  const auto changed = change(std::move(fresh->settings), waiting);
  if (!changed)
    return changed.error();
  const auto& in_vain = fresh->overridden;
  return fmt::format("reloaded generation {}: changed {}{}{}", status_.generation,
                     changed->empty() ? "nothing" : config::listed(*changed),
                     in_vain.empty() ? "" : "; flags override ", config::listed(in_vain));
}

result<config::name_list> reloader::change(node_settings wanted, const asker& waiting) {
  auto changed = config::live_changes(given_.settings, wanted);
  if (!changed)
    return changed;
  if (const auto sound = check_ownership(given_.settings, wanted); !sound)
    return sound.error();
  if (changed->empty()) {
    rt::tell(waiting, answers_due{});
    return changed;
  }
  commit(fit_(wanted));
  given_.settings = std::move(wanted);
  rt::tell(node_.node, settings_changed{waiting, {waiting, {}}});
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
