// What operators see of a socket's flows.
#include "actors/socket/socket_outlet.hpp"

#include <algorithm>

namespace rdsd {
namespace {

constexpr std::size_t max_described_flows = 64;

} // namespace

std::vector<flow_status> socket_outlet::describe_flows() {
  std::vector<flow_status> flows;
  for (std::uint32_t slot = 0; slot < routes_.size() && flows.size() < max_described_flows;
       ++slot) {
    const auto& flow = reader_.flow(slot);
    const auto& shared = reader_.shared_slot(slot);
    if (flow.outstanding() == 0)
      continue;
    const auto overhead = channel::charge_of(0, flow.outstanding());
    auto& added =
        flows.emplace_back(flow_status{flow.destination, flow.outstanding(),
                                       std::max(shared.backlog(), overhead) - overhead, "flowing"});
    added.oldest_unacknowledged = ages_[slot].age(flow.start.index, self_.now());
    if (shared.stopped != 0)
      added.state = "stopped";
    else if (shared.down != 0)
      added.state = "down";
    else if (routes_[slot].congested)
      added.state = "congested";
  }
  return flows;
}

rt::clock::duration socket_outlet::longest_wait() {
  rt::clock::duration longest{};
  for (std::uint32_t slot = 0; slot < routes_.size(); ++slot)
    if (const auto& flow = reader_.flow(slot); flow.outstanding() != 0)
      longest = std::max(longest, ages_[slot].age(flow.start.index, self_.now()));
  return longest;
}

std::vector<datagram_status> socket_outlet::list_datagrams(std::uint32_t most) {
  std::vector<datagram_status> found;
  for (std::uint32_t slot = 0; slot < routes_.size(); ++slot) {
    const auto& flow = reader_.flow(slot);
    const auto& way = routes_[slot];
    std::array<queued_datagram, 1> next;
    for (cursor place = flow.start; place.index != flow.end.index && found.size() < most &&
                                    local_source_->read(place, next) == 1;
         place = next[0].after)
      found.push_back({flow.destination, place.index + 1,
                       static_cast<std::uint32_t>(next[0].payload.size()),
                       way.now == stage::remote && is_before(place.index, way.offered)});
  }
  return found;
}

} // namespace rdsd
