#pragma once

#include "transport/protocol/links/link_path.hpp"

#include <map>
#include <optional>
#include <vector>

namespace rdsd {

/// Decides which of a peer's links have gone silent.
///
/// Silence alone does not tell a dead link from a busy peer. So a link is blamed only for those
/// ticks in which another link was heard, and if none is, the peer gets much longer. Time is
/// counted in ticks that have run, so however long our own process was stopped, that is one tick.
class link_health {
public:
  using duration = link_time::duration;

  /// The probe timeout is this many ticks.
  static constexpr unsigned ticks_to_answer = 4;

  struct verdict {
    /// They were silent while the peer spoke on others.
    std::vector<link_id> silent;
    /// They were silent for the whole of the peer's time.
    std::vector<link_id> expired;
    /// These are to be asked now, as witnesses.
    std::vector<link_id> witnesses;
  };

  link_health(duration tick, duration peer_timeout)
      : tick_(tick), peer_ticks_(peer_timeout / tick) {}

  /// If that changes anything, open questions get their whole time again.
  void set_times(duration tick, duration peer_timeout);

  /// A network may hold one mark back on purpose, so a marked link is no witness and has none.
  void add(link_id link, bool is_marked = false) { links_[link].is_marked = is_marked; }
  void remove(link_id link) { links_.erase(link); }

  /// Starts to wait for a sign of life. False if it already does, or the link cannot be probed.
  bool ask(link_id link);
  void heard(link_id link, std::optional<duration> round_trip);
  /// Call it once per tick for as long as `is_waiting`.
  verdict tick();

  bool is_waiting() const;
  /// It has left a question open for a tick.
  bool is_suspect(link_id link) const;

private:
  struct state {
    bool asked = false;
    std::int64_t missed = 0;
    std::int64_t strikes = 0;
    /// The shortest seen, since a longer one may be the peer's delay and not the network's.
    std::optional<duration> round_trip;
    bool is_marked = false;
  };

  duration tick_;
  std::int64_t peer_ticks_;
  std::map<link_id, state> links_;
  bool peer_spoke_ = false;
};

} // namespace rdsd
