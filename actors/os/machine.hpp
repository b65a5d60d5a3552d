#pragma once

#include "api/base/unique_fd.hpp"
#include "transport/protocol/links/rails.hpp"

#include <chrono>
#include <map>

namespace rdsd {

/// What the kernel says of this machine's addresses.
class machine {
public:
  /// All of 127/8 is local. An answer may be up to a second old, unless `refresh` came before.
  bool has(const ip_address& address);
  void refresh();
  /// Each address with its subnet, device and carrier, as of the last `refresh`.
  const std::map<ip_address, rail>& addresses() const { return addresses_; }
  /// What is known of `address`, which may be down or gone.
  rail describe(const ip_address& address);

  /// A descriptor that turns readable when an interface or an address changes. Empty where netlink
  /// is forbidden.
  static unique_fd subscribe();
  static void discard_news(int subscription);

  /// The source address that the routing table picks for `destination`.
  static result<ip_address> route_to(const ip_address& destination);
  /// A number that is the same whenever this machine is asked with the same `name`.
  static std::uint64_t stable_id(std::string_view name);

private:
  std::map<ip_address, rail> addresses_;
  std::chrono::steady_clock::time_point stale_at_;
};

} // namespace rdsd
