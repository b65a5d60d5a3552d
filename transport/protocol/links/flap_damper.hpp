#pragma once

#include "transport/protocol/links/link_path.hpp"

#include <algorithm>

namespace rdsd {

/// How long a path that has failed must hold before connections return to it. The wait doubles with
/// each failure, and is forgotten once a link has lasted.
class flap_damper {
public:
  static constexpr std::chrono::seconds first_hold{1};
  static constexpr std::chrono::seconds longest_hold{64};
  /// Counted from the end of the hold.
  static constexpr std::chrono::seconds forgiven_after{60};

  void came_up(link_time now) { trusted_at_ = now + hold_; }

  void failed(link_time now) {
    if (now - trusted_at_ >= forgiven_after)
      hold_ = {};
    hold_ = std::clamp(hold_ * 2, first_hold, longest_hold);
  }

  link_time trusted_at() const { return trusted_at_; }

private:
  std::chrono::seconds hold_{};
  link_time trusted_at_;
};

} // namespace rdsd
