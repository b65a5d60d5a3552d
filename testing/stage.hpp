#pragma once

#include "api/base/uncancellable.hpp"
#include "testing/front_desk.hpp"

#include <mutex>

namespace rdsd::sim {

/// A world with real descriptors in front of it. Any thread may make any call, also after `end`.
class stage {
public:
  using time_point = world::time_point;

  stage(std::size_t node_count, std::uint64_t seed, std::string path);
  stage(const stage&) = delete;
  stage& operator=(const stage&) = delete;
  ~stage() { end(); }

  /// Calls `use` with the world and its desk, unless they have ended. Returns whether it did.
  template <class Use>
  bool with(Use use) {
    const client::uncancellable to_the_end;
    const std::lock_guard lock{mutex_};
    if (world_)
      use(*world_, *desk_);
    return world_.has_value();
  }

  time_point now() const { return now_; }
  bool has_ended() const { return has_ended_; }

  /// Until nothing can happen without time passing. Returns whether anything did.
  bool settle();
  /// Moves the clock on to the next thing that the nodes have to do, but not beyond `end`.
  void skip_towards(time_point end);
  /// Every socket hangs up.
  void end();

private:
  std::mutex mutex_;
  std::optional<world> world_;
  std::optional<front_desk> desk_;
  std::atomic<time_point> now_;
  std::atomic<bool> has_ended_{false};
};

} // namespace rdsd::sim
