#include "actors/node/node_loops.hpp"

#include "actors/events/events.hpp"
#include "actors/node/node.hpp"
#include "transport/journal/file.hpp"
#include "transport/journal/shares.hpp"

namespace rdsd {

node_loops::node_loops(const node_settings& settings, std::uint64_t node_id,
                       const std::vector<rt::loop*>& homes,
                       const std::function<void(bool failed)>& stop) {
  const auto commons = std::make_shared<node_commons>();
  commons->places = placement{homes.size()};
  for (auto* home : homes) {
    auto& added = contexts_.emplace_back();
    added.settings = settings;
    added.node_id = node_id;
    added.commons = commons;
    added.home = home;
    added.loop_index = commons->loops.size();
    added.stop = stop;
    commons->loops.push_back(&added);
  }
}

result<> node_loops::open_journal(int file, std::uint64_t incarnation) {
  auto found = journal::read_all(file);
  if (!found)
    return found.error();
  past_ = std::make_shared<journal::image>(journal::merge(std::move(*found)));
  auto& identity = past_->node;
  const auto& settings = first().settings;
  const bool is_guarded = settings.is_guarded();
  // Nobody has chosen the flags of a daemon that a tool starts.
  if (identity.is_guarded != 0 && !is_guarded && settings.on_demand)
    return failure{EACCES,
                   "it had a key or an allow-list, or partitions, so start rdsd with those again"};
  identity = {identity.starts == 0 ? incarnation : identity.incarnation, identity.starts + 1,
              is_guarded ? 1U : 0U};
  auto logs = journal::begin_anew(
      file, journal::share_out(*past_, contexts_.size(), first().commons->places));
  if (!logs)
    return logs.error();
  logs_ = std::move(*logs);
  for (auto& each : contexts_) {
    each.journal = logs_.at(each.loop_index).get();
    each.incarnation = identity.incarnation;
    each.starts = identity.starts;
  }
  first().commons->draws = first().serial_base();
  return {};
}

void node_loops::start(std::vector<open_request> survivors) {
  const auto node = spawn_node(first(), std::move(past_), std::move(survivors));
  for (auto& each : contexts_)
    each.node = node;
  spawn_events(first());
}

} // namespace rdsd
