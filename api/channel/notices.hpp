#pragma once

#include "api/channel/layout.hpp"

/// News that is no datagram's outcome. The node writes it, or its keeper while it is away.
namespace rdsd::channel {

/// Returns whether the client has events on, and so must be signalled.
inline bool post_notice(header& state, notice_kind kind, const endpoint& about = {},
                        std::uint32_t count = 0) {
  if (state.events_enabled == 0)
    return false;
  auto& ring = state.send.notices;
  const auto tail = ring.tail.load();
  if (tail - ring.head >= ring.entries.size()) {
    ++ring.missed;
    return true;
  }
  auto& entry = ring.entries[tail % ring.entries.size()];
  entry.kind = kind;
  entry.count = count;
  entry.about.store(about);
  ring.tail = tail + 1;
  return true;
}

/// Each absence is told once, whoever notices it. Returns as `post_notice` does.
inline bool post_absence(header& state) {
  if (state.daemon_is_away != 0)
    return false;
  const bool posted = post_notice(state, notice_kind::daemon_away);
  state.daemon_is_away = 1;
  return posted;
}

} // namespace rdsd::channel
