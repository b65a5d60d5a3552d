#pragma once

#include "actors/node_context.hpp"

namespace rdsd {

/// What a link group has of a link that is up, besides its entry in the `link_set`.
struct held_link {
  link_actor handle;
  /// The transport's own two ends.
  endpoint local;
  endpoint remote;
  link_credentials credentials;
  /// The serial of the last roster that went on it.
  std::uint64_t roster_told = 0;
  std::optional<link_time::duration> round_trip;
  std::uint64_t probes_answered = 0;
};

} // namespace rdsd
