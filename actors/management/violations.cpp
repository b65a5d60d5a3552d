#include "actors/management/violations.hpp"

#include "actors/events/raise.hpp"
#include "actors/node_context.hpp"
#include "actors/runtime/log.hpp"

#include <bit>

namespace rdsd {

void note_key_violation(node_context& node, const ip_address& from, std::string_view what) {
  constexpr std::uint64_t all_logged_up_to = 16;
  node.counters.add(counter::management_key_violations);
  raise_peer_event(node, node_event_kind::management_key_violation, from,
                   "a request came with " + std::string{what});
  // A flood must not use up the lines that the log has for each second.
  if (const auto count = node.counters[counter::management_key_violations];
      count <= all_logged_up_to || std::has_single_bit(count))
    log::warning("management: refused {}, which came with {} (violation {})", to_string(from), what,
                 count);
}

} // namespace rdsd
