#include "transport/protocol/kernel/duplicate_filter.hpp"

namespace rdsd::kernel {

void duplicate_filter::recall(sequence floor, sequence first, std::uint64_t count) {
  next_ = std::max(next_, floor);
  recalled_[first] = first + count;
}

bool duplicate_filter::notice_restart(const run& next) {
  const auto unseen = recalled_.empty() ? next_ : std::max(next_, recalled_.rbegin()->second);
  const bool went_back = !next.retransmitted && next.messages.first < unseen;
  const bool is_another =
      next.generation != 0 && generation_ != 0 && next.generation != generation_;
  if (went_back || is_another)
    *this = {};
  if (next.generation != 0)
    generation_ = next.generation;
  return went_back || is_another;
}

std::uint32_t duplicate_filter::admit(run arrived, std::vector<segment>& fresh) {
  auto& rest = arrived.messages;
  const auto end = rest.first + rest.count;
  std::uint32_t duplicates = 0;
  while (rest.count != 0) {
    while (!recalled_.empty() && recalled_.begin()->first <= std::max(next_, rest.first))
      next_ = std::max(next_, recalled_.extract(recalled_.begin()).mapped());
    const bool is_old = rest.first < next_;
    const auto next_old = recalled_.empty() ? end : recalled_.begin()->first;
    const auto stop = is_old ? next_ : next_old;
    const auto count = static_cast<std::uint32_t>(std::min(stop, end) - rest.first);
    if (is_old) {
      duplicates += count;
    } else {
      fresh.emplace_back(rest).count = count;
      next_ = rest.first + count;
    }
    if (count == rest.count)
      break;
    rest.drop_front(count);
  }
  return duplicates;
}

} // namespace rdsd::kernel
