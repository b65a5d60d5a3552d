#pragma once

#include <cstdint>

namespace rdsd {

/// Which reads of a remote node need its management key.
enum class read_protection : std::uint8_t { all, details, none };

enum class secrecy : std::uint8_t {
  /// Who the node is.
  identity,
  /// What each user of its host may see.
  details,
  /// What only root and the daemon's user may.
  operators,
};

/// Whether it may be read from afar without the key.
constexpr bool is_open(read_protection level, secrecy what) {
  return (what == secrecy::identity && level != read_protection::all) ||
         (what == secrecy::details && level == read_protection::none);
}

} // namespace rdsd
