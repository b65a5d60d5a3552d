#include "actors/node_context.hpp"

#include "actors/events/raise.hpp"
#include "transport/journal/log.hpp"

#include <algorithm>

namespace rdsd {

link_driver* node_context::driver_of(transport_kind transport) const {
  const auto found = std::ranges::find(drivers, transport, &link_driver::kind);
  return found == drivers.end() ? nullptr : found->get();
}

result<> node_context::counted(const ip_address& peer, result<> verdict,
                               std::optional<user_id> sender) {
  if (!verdict) {
    counters.add(counter::addresses_refused);
    raise_event(*this, {.kind = node_event_kind::address_violation,
                        .remote = {peer},
                        .user = sender,
                        .text = verdict.error().text});
  }
  return verdict;
}

void node_context::journal_everywhere(const journal::record& news) const {
  journal->write(news);
  for (auto* other : commons->loops)
    if (other != this)
      other->home->post([other, news] { other->journal->write(news); });
}

void node_context::set_rdma_unavailable(const std::string& why) {
  if (std::exchange(rdma_unavailable, why) == why)
    return;
  for (auto* other : commons->loops)
    if (other != this)
      other->home->post([other, why] { other->rdma_unavailable = why; });
}

void node_context::set_settings(const node_settings& next) {
  if (next.is_guarded() != settings.is_guarded())
    journal_everywhere(journal::node_started{incarnation, starts, next.is_guarded() ? 1U : 0U});
  settings = next;
  for (auto* other : commons->loops)
    if (other != this)
      other->home->post([other, next] { other->settings = next; });
}

} // namespace rdsd
