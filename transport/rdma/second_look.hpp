#pragma once

#include "transport/rdma/limits.hpp"

#include <optional>

namespace rdsd::rdma {

/// A deadline may pass while this process stands still and the completion that meets it lies
/// unread. So one counts as missed only after the process has run for a further `overdue_grace`.
class second_look {
public:
  using time_point = std::chrono::steady_clock::time_point;

  /// Returns when to ask again, or nothing if `deadline` is missed.
  std::optional<time_point> review(time_point deadline, time_point now) {
    if (deadline > now) {
      verdict_at_.reset();
      return deadline;
    }
    if (!verdict_at_ || now > *verdict_at_ + overdue_grace)
      verdict_at_ = now + overdue_grace;
    return *verdict_at_ > now ? verdict_at_ : std::nullopt;
  }

private:
  std::optional<time_point> verdict_at_;
};

} // namespace rdsd::rdma
