#pragma once

#include "api/channel/layout.hpp"

#include <optional>

namespace rdsd::channel {

/// A client's index from destinations to flow slots. Hold the send lock.
class flow_table {
public:
  explicit flow_table(send_side& side) : side_(side) {}

  std::optional<std::uint32_t> find(const endpoint& destination) {
    const auto key = shared_endpoint::pack(destination);
    // No destination packs to zeroes, as an unused slot's does.
    if (side_.slots[side_.latest_slot].destination.packed() == key) [[likely]]
      return side_.latest_slot;
    return search(key);
  }

  /// Gives a new destination an unused slot, or else one that has nothing left to tell.
  std::optional<std::uint32_t> add(const endpoint& destination);
  void repair();

private:
  std::optional<std::uint32_t> search(const shared_endpoint::words& key);
  std::optional<std::uint32_t> evict();
  std::uint16_t& bucket(const shared_endpoint::words& key);
  void link(std::uint32_t slot);
  void unlink(std::uint32_t slot);

  send_side& side_;
};

} // namespace rdsd::channel
