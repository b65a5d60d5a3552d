#pragma once

#include "transport/protocol/links/link_path.hpp"

#include <array>
#include <string>

namespace rdsd {

enum class mode_change : std::uint8_t {
  allowed,
  /// It succeeds, and nothing is done.
  ignored,
  refused,
};

/// What becomes of an order for a rail, whoever gives it.
constexpr mode_change change_of_mode(link_mode from, link_mode to) {
  using enum mode_change;
  // Enabling what is enabled ends its links' damping and their own orders. Draining what is
  // disabled would bring links up on a card that somebody may be working on.
  // clang-format off
  constexpr std::array<std::array<mode_change, 3>, 3> table{{
      // To:          enabled  drained  disabled
      /* enabled  */ {allowed, allowed, allowed},
      /* drained  */ {allowed, ignored, allowed},
      /* disabled */ {allowed, refused, ignored},
  }};
  // clang-format on
  return table.at(static_cast<std::size_t>(from)).at(static_cast<std::size_t>(to));
}

/// Scopes are not compared, as in `find_rail`.
inline link_mode mode_of_address(const address_modes& modes, const ip_address& address) {
  const auto found = modes->lower_bound({address.bytes});
  return found != modes->end() && found->first.bytes == address.bytes ? found->second
                                                                      : link_mode::enabled;
}

inline std::string why_mode_is_refused(const ip_address& rail, link_mode from, link_mode to) {
  return "the rail " + to_string(rail) + " is " + std::string{to_string(from)} +
         ", and must be enabled before it is " + std::string{to_string(to)};
}

} // namespace rdsd
