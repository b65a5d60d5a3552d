#pragma once

#include "api/base/address.hpp"

#include <chrono>
#include <set>

namespace rdsd {

/// What the kernel says of this machine's addresses.
class machine {
public:
  /// All of 127/8 is local. An answer may be up to a second old, unless `refresh` came before.
  bool has(const ip_address& address);
  void refresh();

  /// The source address that the routing table picks for `destination`.
  static result<ip_address> route_to(const ip_address& destination);
  /// A number that is the same whenever this machine is asked with the same `name`.
  static std::uint64_t stable_id(std::string_view name);

private:
  std::set<ip_address> addresses_;
  std::chrono::steady_clock::time_point stale_at_;
};

} // namespace rdsd
