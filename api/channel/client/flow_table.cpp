#include "api/channel/client/flow_table.hpp"

#include "api/channel/robust_lock.hpp"

namespace rdsd::channel {
namespace {

bool is_spent(const flow_slot& flow) {
  const auto& looked = flow.harvests[flow.current_harvest.load(relaxed)];
  return looked.place.index == flow.tail.place.load().index && looked.untold == 0 &&
         flow.room_wanted.load() == flow.room_granted.load() && flow.stopped == 0;
}

} // namespace

std::uint32_t flow_table::search(std::uint64_t high, std::uint64_t low,
                                 std::uint64_t scope_and_port) {
  const shared_endpoint::words key{high, low, scope_and_port};
  for (std::uint32_t next = bucket(key); next != 0; next = side_.slots[next - 1].next_in_bucket)
    if (side_.slots[next - 1].destination.is(key))
      return side_.latest_slot = next - 1;
  return no_slot;
}

std::optional<std::uint32_t> flow_table::add(const endpoint& destination) {
  const auto used = side_.slots_used.load(relaxed);
  const auto slot = used < max_flows ? used : evict();
  if (!slot)
    return std::nullopt;
  side_.slots_used = std::max(used, *slot + 1);
  auto& flow = side_.slots[*slot];
  flow.destination.store(destination);
  crash_barrier();
  flow.has_destination = 1;
  link(*slot);
  side_.changed.add(*slot); // The node lets go of the slot's former route.
  return side_.latest_slot = *slot;
}

std::optional<std::uint32_t> flow_table::evict() {
  for (std::uint32_t tried = 0; tried < max_flows; ++tried) {
    const std::uint32_t slot = side_.next_to_reuse++ % max_flows;
    auto& flow = side_.slots[slot];
    if (!is_spent(flow))
      continue;
    if (std::exchange(flow.has_destination, 0) != 0)
      unlink(slot);
    crash_barrier();
    if (const auto failure = flow.last_failure.load(); failure != flow.failure_reported)
      side_.orphaned_failure = std::max(side_.orphaned_failure, failure);
    flow.failure_reported = flow.last_failure;
    flow.room_told = flow.room_granted;
    flow.acknowledged = flow.refused = flow.in_doubt = 0;
    flow.congested = flow.down = 0;
    return slot;
  }
  return std::nullopt;
}

void flow_table::repair() {
  side_.buckets.fill(0);
  for (std::uint32_t slot = 0; slot < side_.slots_used; ++slot) {
    if (side_.slots[slot].has_destination != 0)
      link(slot);
    else
      side_.slots[slot].destination.store({});
  }
}

std::uint16_t& flow_table::bucket(const shared_endpoint::words& key) {
  std::uint64_t hash = 0;
  for (const auto word : key) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 32;
  }
  return side_.buckets[hash % side_.buckets.size()];
}

void flow_table::link(std::uint32_t slot) {
  auto& flow = side_.slots[slot];
  flow.next_in_bucket =
      std::exchange(bucket(flow.destination.packed()), static_cast<std::uint16_t>(slot + 1));
}

void flow_table::unlink(std::uint32_t slot) {
  const auto& flow = side_.slots[slot];
  auto& first = bucket(flow.destination.packed());
  if (first == slot + 1) {
    first = static_cast<std::uint16_t>(flow.next_in_bucket);
    return;
  }
  auto* before = &side_.slots[first - 1U];
  while (before->next_in_bucket != slot + 1)
    before = &side_.slots[before->next_in_bucket - 1];
  before->next_in_bucket = flow.next_in_bucket;
}

} // namespace rdsd::channel
