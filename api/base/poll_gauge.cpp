#include "api/base/poll_gauge.hpp"

#include <sched.h>

#include <algorithm>

namespace rdsd {
namespace {

using namespace std::chrono_literals;

constexpr auto slow_yield = 1ms;
/// A lone slow yield is no sign of a crowd: a hypervisor or some housekeeping causes one now and
/// then. So the polling goes on until this much debt has piled up.
constexpr auto tolerated_debt = 3ms;
/// About what a wake-up would have cost.
constexpr auto saved_by_a_quick_yield = 10us;
constexpr int rests_per_slow_yield = 30;
constexpr auto longest_rest = 200ms;

} // namespace

poll_gauge::clock::time_point poll_gauge::yield() {
  const auto before = clock::now();
  sched_yield();
  const auto after = clock::now();
  note_yield(after, after - before);
  return after;
}

void poll_gauge::note_yield(clock::time_point now, clock::duration length) {
  if (length <= slow_yield) {
    debt_ -= std::min<clock::duration>(debt_, saved_by_a_quick_yield);
    return;
  }
  if (debt_ >= tolerated_debt)
    resume_at_ = now + std::min<clock::duration>(rests_per_slow_yield * length, longest_rest);
  debt_ = std::min<clock::duration>(debt_ + length, 2 * tolerated_debt);
}

} // namespace rdsd
