#pragma once

#include "transport/protocol/links/link_path.hpp"

#include <set>
#include <span>
#include <vector>

namespace rdsd {

/// A node's further addresses work as any other, but get no standby links.
inline constexpr std::size_t max_rails = 8;

struct subnet {
  ip_address base;
  /// Counted in the 128 bits of `ip_address`, so an IPv4 /24 has 120.
  std::uint8_t bits = 128;

  /// Reads `ADDR/BITS`, or a single address.
  static result<subnet> parse(std::string_view text);
  bool contains(const ip_address& address) const;
};

/// An address from which a node makes links.
struct rail {
  ip_address address;
  /// As `subnet::bits`. It is not sent to peers.
  std::uint8_t subnet_bits = 128;
  /// Rails with the same number fail together. 0 stands for a device that no other rail has.
  std::uint32_t device = 0;
  /// The address is there, and its interface is up and has carrier.
  bool up = true;
  bool tcp = true;
  bool rdma = false;
  link_mode mode = link_mode::enabled;

  bool is_usable() const { return up && mode != link_mode::disabled; }
  bool offers(transport_kind kind) const { return kind == transport_kind::tcp ? tcp : rdma; }

  friend bool operator==(const rail&, const rail&) = default;
};

/// Null if `address` is not among them. Scopes are not compared, since a peer's mean nothing here.
const rail* find_rail(std::span<const rail> rails, const ip_address& address);

/// Which advertised addresses may be dialed, besides those on the subnets of our rails.
struct dial_policy {
  std::vector<subnet> allowed;
  /// The peer is on this machine, so its loopback addresses are ours too.
  bool peer_is_local = false;
};

struct rail_match {
  /// Pairs that should have links: each rail with a partner of its own as far as they go round, and
  /// each usable rail with some usable partner. Two nodes that allow the same pairs agree on these.
  std::vector<address_pair> chosen;
  /// The other pairs that may be dialed.
  std::vector<address_pair> spare;
  /// The peer's rails that may be dialed, whether or not they are usable now.
  std::set<ip_address> dialable;
};

rail_match match_rails(std::span<const rail> ours, std::span<const rail> theirs,
                       const dial_policy& policy);

/// What a group can lose and still reach its peer.
enum class redundancy : std::uint8_t {
  down,
  /// All links share both devices.
  single,
  /// Links differ in their device at one end, and not at both.
  asymmetric,
  /// Two links share no device.
  symmetric,
};

std::string_view to_string(redundancy level);
redundancy redundancy_of(std::span<const address_pair> links, std::span<const rail> ours,
                         std::span<const rail> theirs);

} // namespace rdsd
