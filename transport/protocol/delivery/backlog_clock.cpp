#include "transport/protocol/delivery/backlog_clock.hpp"

namespace rdsd {

backlog_clock::time_point::duration backlog_clock::age(std::uint32_t start, time_point now) const {
  for (std::size_t i = 0; i < count_; ++i)
    if (is_before(start, ends_[i]))
      return now - times_[i];
  return {};
}

void backlog_clock::add_mark(std::uint32_t start, std::uint32_t end, time_point now) {
  while (count_ != 0 && !is_before(start, ends_[0]))
    remove_mark(0);
  if (count_ == max_marks) {
    // The two neighbours that span the least time become one.
    const auto span_from = [&](std::size_t i) {
      return (i + 2 < count_ ? times_[i + 2] : now) - times_[i];
    };
    std::size_t first = 0;
    for (std::size_t i = 1; i + 1 < count_; ++i)
      first = span_from(i) < span_from(first) ? i : first;
    times_[first + 1] = times_[first];
    remove_mark(first);
  }
  times_[count_] = now;
  ends_[count_++] = end;
}

void backlog_clock::remove_mark(std::size_t index) {
  for (--count_; index < count_; ++index) {
    times_[index] = times_[index + 1];
    ends_[index] = ends_[index + 1];
  }
}

} // namespace rdsd
