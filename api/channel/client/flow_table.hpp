#pragma once

#include "api/channel/layout.hpp"

#include <optional>

namespace rdsd::channel {

/// A client's index from destinations to flow slots. Hold the send lock.
class flow_table {
public:
  explicit flow_table(send_side& side) : side_(side) {}

  static constexpr std::uint32_t no_slot = max_flows;

  /// For the path of every datagram, where an optional result would go through memory.
  std::uint32_t slot_of(const shared_endpoint::words& key) {
    const auto latest = side_.latest_slot;
    if (side_.slots[latest].destination.is(key) && side_.slots[latest].has_destination != 0)
        [[likely]]
      return latest;
    return search(key[0], key[1], key[2]);
  }
  std::optional<std::uint32_t> find(const endpoint& destination) {
    const auto slot = slot_of(shared_endpoint::pack(destination));
    return slot == no_slot ? std::nullopt : std::optional{slot};
  }

  /// Gives a new destination an unused slot, or else one that has nothing left to tell.
  std::optional<std::uint32_t> add(const endpoint& destination);
  void repair();

private:
  std::uint32_t search(std::uint64_t high, std::uint64_t low, std::uint64_t scope_and_port);
  std::optional<std::uint32_t> evict();
  std::uint16_t& bucket(const shared_endpoint::words& key);
  void link(std::uint32_t slot);
  void unlink(std::uint32_t slot);

  send_side& side_;
};

} // namespace rdsd::channel
