#pragma once

#include "api/base/event_feed.hpp"
#include "cli/common/command_line.hpp"

#include <memory>

namespace rdsd::cli {

/// Where `rdsctl events` reads.
class event_source {
public:
  virtual ~event_source() = default;

  /// Waits for an event, but may return without one before long.
  virtual std::optional<node_event> next() = 0;
  /// Whether `next` has given all that the node had when it last answered.
  virtual bool has_caught_up() = 0;
};

/// At the node that --node names, or else this host's. Of `terms`, the priority and the flags
/// count. Throws unless the node answers.
std::unique_ptr<event_source> open_event_source(const command_line& given, const event_poll& terms);

} // namespace rdsd::cli
