#include "actors/events/queues.hpp"

#include <algorithm>

namespace rdsd {

std::pair<shared_event, shared_event> event_queues::add(node_event event) {
  const auto& traits = traits_of(event.kind);
  event.id = ++latest_;
  event.priority = traits.priority;
  event.text = as_event_text(event.text.empty() ? traits.text : event.text);
  auto& into = queues_.at(static_cast<std::size_t>(event.priority));
  auto& shares = shares_.at(static_cast<std::size_t>(event.priority));
  auto& own_share = shares[share_of(event)];
  auto added = into.events.emplace_back(std::make_shared<const node_event>(std::move(event)));
  ++own_share;
  if (into.events.size() <= capacity)
    return {std::move(added), nullptr};

  auto most = std::size_t{0};
  for (const auto& [whose, count] : shares)
    most = std::max(most, count);
  const auto oldest = std::ranges::find_if(
      into.events, [&](const shared_event& each) { return shares.at(share_of(*each)) == most; });
  auto displaced = std::move(*oldest);
  into.events.erase(oldest);
  if (--shares.at(share_of(*displaced)) == 0)
    shares.erase(share_of(*displaced));
  ++into.displaced;
  into.highest_displaced = std::max(into.highest_displaced, displaced->id);
  into.last_displaced_by = latest_;
  return {std::move(added), std::move(displaced)};
}

} // namespace rdsd
