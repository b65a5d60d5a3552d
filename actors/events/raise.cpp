#include "actors/events/raise.hpp"

#include "actors/events/outlet.hpp"
#include "actors/memory_reserve.hpp"
#include "actors/node_context.hpp"
#include "transport/journal/log.hpp"
#include "transport/protocol/links/link_path.hpp"

#include <algorithm>

namespace rdsd {

bool raise_event(node_context& node, node_event event, bool must_name) noexcept try {
  return node.events && !node.home->is_halted() && node.events->raise(std::move(event), must_name);
} catch (const std::bad_alloc&) {
  node.counters.add(counter::events_dropped);
  return false;
}

void raise_peer_event(node_context& node, node_event_kind kind, const ip_address& peer,
                      std::string text) {
  raise_event(node, {.kind = kind, .remote = {peer}, .text = std::move(text)});
}

void raise_link_event(node_context& node, node_event_kind kind, const link_path& path,
                      std::string text) {
  raise_event(node, {.kind = kind,
                     .local = {path.ends.local},
                     .remote = {path.ends.remote},
                     .text = std::move(text),
                     .transport = path.transport == transport_kind::tcp ? event_transport::tcp
                                                                        : event_transport::rdma});
}

node_event event_about(const node_context& node, node_event_kind kind, socket_id socket) {
  // The channel says the same, but its client can write to that.
  const auto& known = node.journal->state().sockets;
  const auto found = known.find(socket);
  if (found == known.end())
    return {kind};
  return {.kind = kind,
          .local = found->second.bound.value_or(endpoint{}),
          .user = found->second.opened.user,
          .pid = static_cast<std::uint32_t>(found->second.opened.pid)};
}

void raise_socket_dropped(node_context& node, socket_id socket, std::string why) {
  auto event = event_about(node, node_event_kind::socket_dropped, socket);
  event.text = std::move(why);
  raise_event(node, std::move(event));
}

void raise_rail_events(node_context& node, const std::vector<rail>& before,
                       const std::vector<rail>& after) {
  using enum node_event_kind;
  for (const auto& each : after)
    if (const auto* known = find_rail(before, each.address); (known && known->up) != each.up)
      raise_event(node, {.kind = each.up ? rail_up : rail_down, .local = {each.address}});
  for (const auto& each : before)
    if (each.up && find_rail(after, each.address) == nullptr)
      raise_event(node,
                  {.kind = rail_down, .local = {each.address}, .text = "its address has gone"});
}

void raise_descriptors_low(node_context& node) {
  raise_event(node, {.kind = node_event_kind::pool_low,
                     .text = "descriptors: the daemon is at its limit, and refuses new work"});
}

bool check_memory_reserve(node_context& node) {
  const bool is_whole = memory_reserve::is_whole();
  if (!is_whole)
    raise_event(node, {.kind = node_event_kind::memory_low});
  return is_whole;
}

std::shared_ptr<const events_status> describe_events(const node_context& first,
                                                     std::optional<std::uint32_t> only_user) {
  return std::make_shared<const events_status>(
      first.board->describe({!only_user, only_user}, wall_time()));
}

void clear_first_errors(node_context& first, std::string_view kind) {
  for (const auto& each : all_event_traits())
    if (kind.empty() || each.name == kind)
      first.board->errors().clear(each.kind);
}

void clear_congestion_log(node_context& first) {
  first.board->congestion().clear();
}

} // namespace rdsd
