#pragma once

#include "api/base/datagram.hpp"

#include <array>
#include <chrono>
#include <cstdint>

namespace rdsd {

/// How long the oldest datagram of one flow has waited, without a time for each datagram.
///
/// It keeps a few marks, each for a stretch of the flow and with the time of that stretch's first
/// datagram. So the age is exact while the flow is stuck, and somewhat too high while it drains.
class backlog_clock {
public:
  using time_point = std::chrono::steady_clock::time_point;

  /// What comes within this of the newest mark joins it.
  static constexpr std::chrono::milliseconds grain{1};

  /// The flow has nothing outstanding.
  void clear() { count_ = 0; }

  /// The datagrams from index `start` up to `end` are outstanding.
  void note(std::uint32_t start, std::uint32_t end, time_point now) {
    if (count_ != 0 && (ends_[count_ - 1] == end || now - times_[count_ - 1] < grain))
      ends_[count_ - 1] = end;
    else
      add_mark(start, end, now);
  }

  /// Of the datagram with index `start`, or 0 if that has not been noted.
  time_point::duration age(std::uint32_t start, time_point now) const;

private:
  static constexpr std::size_t max_marks = 8;

  void add_mark(std::uint32_t start, std::uint32_t end, time_point now);
  void remove_mark(std::size_t index);

  std::array<time_point, max_marks> times_{};
  std::array<std::uint32_t, max_marks> ends_{};
  std::size_t count_ = 0;
};

} // namespace rdsd
