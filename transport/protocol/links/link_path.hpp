#pragma once

#include "api/base/address.hpp"
#include "transport/protocol/transport_kind.hpp"

#include <chrono>
#include <map>
#include <memory>

/// The words that the rules of a link group share.
namespace rdsd {

/// Rises with each link of a node, and with each lane on one. 0 is none.
enum class link_id : std::uint64_t {};

using link_time = std::chrono::steady_clock::time_point;

/// The most links that a group holds, up or down.
inline constexpr std::size_t max_links_per_peer = 32;

/// One of this node's addresses, and one of the peer's.
struct address_pair {
  ip_address local;
  ip_address remote;

  friend auto operator<=>(const address_pair&, const address_pair&) = default;
};

/// Where a link runs. A group has at most one link on each path.
struct link_path {
  address_pair ends;
  transport_kind transport = transport_kind::tcp;
  /// If not 0, its packets have this mark, and it lives only beside the path's plain link.
  std::uint8_t dscp = 0;

  link_path marked(std::uint8_t mark) const { return {ends, transport, mark}; }
  link_path plain() const { return marked(0); }

  friend auto operator<=>(const link_path&, const link_path&) = default;
};

/// What an operator has said of a link or a rail. Where several apply, the greatest holds.
enum class link_mode : std::uint8_t {
  enabled = 0,
  /// It stays up, but carries connections only if no other link can.
  drained = 1,
  /// It is closed, and neither dialed nor accepted.
  disabled = 2,
};

/// What an operator has said of all links, now and later, that have an address at either end. The
/// node and its groups share one copy, which an order replaces.
using address_modes = std::shared_ptr<const std::map<ip_address, link_mode>>;

constexpr std::string_view to_string(link_mode mode) {
  constexpr std::array names{"enabled", "drained", "disabled"};
  return names.at(static_cast<std::size_t>(mode));
}

} // namespace rdsd
