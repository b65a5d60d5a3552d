#pragma once

#include "transport/protocol/kernel/reader.hpp"

#include <map>

namespace rdsd::kernel {

/// Tells which of a kernel's messages on one transport are new. Gaps are normal. A message with an
/// old number is a duplicate if it is flagged as retransmitted, and otherwise shows that the kernel
/// has begun again.
class duplicate_filter {
public:
  /// Our predecessor dealt with these numbers, and with all below `floor`.
  void recall(sequence floor, sequence first, std::uint64_t count);
  /// Whether `next` is from a kernel that has restarted. If so, all earlier numbers are forgotten.
  bool notice_restart(const run& next);
  /// Appends what is new of `arrived` to `fresh`, and returns how many were duplicates.
  std::uint32_t admit(run arrived, std::vector<segment>& fresh);

  /// The highest number that has arrived.
  sequence received() const { return next_ - 1; }

private:
  sequence next_ = 1;
  /// From first number to end. Other ports' messages between them may not have been delivered.
  std::map<sequence, sequence> recalled_;
  std::uint32_t generation_ = 0;
};

} // namespace rdsd::kernel
