#include "transport/protocol/classes/class_scheduler.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace rdsd {
namespace {

using real_seconds = std::chrono::duration<double>;

/// A class with a rate limit sends about so much of its rate at a time.
constexpr real_seconds paced_turn{0.002};

double bytes_per_second(const class_rule& rule) {
  return static_cast<double>(rule.bits_per_second) / 8;
}

std::uint64_t excess(std::uint64_t amount, std::uint64_t bound) {
  return amount - std::min(amount, bound);
}

} // namespace

void class_scheduler::set(link_id lane, const lane_load& load, link_time now) {
  if (!load.wants_turn() && load.held_bytes == 0) {
    lanes_.erase(lane);
    return;
  }
  auto& known = lanes_[lane];
  if (!known.load.wants_turn())
    known = {.since = now, .ticket = ++tickets_};
  known.load = load;
}

bool class_scheduler::is_wanted() const {
  return std::ranges::any_of(lanes_,
                             [](const auto& each) { return each.second.load.wants_turn(); });
}

std::optional<class_scheduler::turn> class_scheduler::next(const class_table& table,
                                                           std::size_t most_bytes, link_time now) {
  due_.reset();
  const auto used = survey(table, now);
  const auto rank = [](const contender& each) {
    return std::pair{each.lead, each.lane->second.ticket};
  };
  std::optional<contender> urgent;
  std::optional<contender> ordinary;
  for (auto lane = lanes_.begin(); lane != lanes_.end(); ++lane) {
    if (const auto found = consider(lane, table, used, now))
      if (auto& best = found->rule->is_priority ? urgent : ordinary;
          !best || rank(*found) < rank(*best))
        best = found;
  }
  const bool may_pass = table.priority_share == 100 || priority_credit_.value_or(1) > 0;
  const auto& winner = urgent && (may_pass || !ordinary) ? urgent : ordinary;
  if (!winner)
    return std::nullopt;
  const auto& rule = *winner->rule;
  latest_ = {rule.tos, rule.weight, table.priority_share, rule.is_priority,
             rule.is_priority && ordinary};
  return give(*winner, most_bytes, now);
}

void class_scheduler::charge(std::size_t bytes) {
  auto& state = classes_[latest_.tos];
  state.lead += static_cast<double>(bytes) / latest_.weight;
  state.debt += static_cast<double>(bytes);

  const auto size = static_cast<std::int64_t>(bytes);
  const auto others_share = 100 - latest_.priority_share;
  const auto burst = priority_burst_bytes * others_share;
  if (latest_.has_passed_others) {
    priority_credit_ = priority_credit_.value_or(burst) - size * others_share;
  } else if (!latest_.is_priority && priority_credit_) {
    const auto earned = size * latest_.priority_share;
    priority_credit_ = std::min(*priority_credit_ + earned, std::max(earned, burst));
  }
}

class_scheduler::usage class_scheduler::survey(const class_table& table, link_time now) {
  for (auto& [tos, state] : classes_)
    state.held_bytes = 0;
  usage used;
  for (const auto& [id, lane] : lanes_) {
    const auto& rule = table.of(lane.load.tos);
    classes_[rule.tos].held_bytes += lane.load.held_bytes;
    used.partial_bytes += lane.load.partial_bytes;
    used.paced_partial_bytes += rule.bits_per_second != 0 ? lane.load.partial_bytes : 0;
  }
  std::uint64_t shared_used = 0;
  for (auto& [tos, state] : classes_) {
    const auto& rule = table.of(tos);
    const real_seconds passed = now - std::exchange(state.debt_at, now);
    state.debt = rule.bits_per_second == 0
                     ? 0
                     : std::max(0.0, state.debt - passed.count() * bytes_per_second(rule));
    state.is_priority = rule.is_priority;
    shared_used += excess(state.held_bytes, rule.reserved_bytes);
  }
  used.shared_free = excess(table.shared_bytes, shared_used);
  return used;
}

std::optional<class_scheduler::contender> class_scheduler::consider(lane_map::iterator lane,
                                                                    const class_table& table,
                                                                    const usage& used,
                                                                    link_time now) {
  auto& asking = lane->second;
  if (!asking.load.wants_turn())
    return std::nullopt;
  const auto& rule = table.of(asking.load.tos);
  const auto& state = classes_.at(rule.tos);
  const auto room = excess(rule.reserved_bytes, state.held_bytes) + used.shared_free;
  // What it has in part itself is whole before it begins the next.
  const auto own = asking.load.partial_bytes;
  auto may_begin = excess(rule.is_priority ? reassembly_bytes : ordinary_reassembly_bytes,
                          used.partial_bytes - own);
  if (rule.bits_per_second != 0)
    may_begin = std::min(may_begin, excess(paced_reassembly_bytes, used.paced_partial_bytes - own));
  if ((room == 0 && !asking.load.has_numbered) || asking.load.long_bytes > may_begin) {
    asking.waited_for_buffer = true;
    return std::nullopt;
  }
  if (rule.bits_per_second != 0) {
    const auto early = real_seconds{state.debt / bytes_per_second(rule)} - rate_tolerance;
    if (early > early.zero()) {
      asking.waited_for_rate = true;
      const auto allowed_at = now + std::chrono::ceil<std::chrono::microseconds>(early);
      due_ = std::min(allowed_at, due_.value_or(allowed_at));
      return std::nullopt;
    }
  }
  return contender{lane, &rule, state.lead, room, may_begin};
}

class_scheduler::turn class_scheduler::give(const contender& winner, std::size_t most_bytes,
                                            link_time now) {
  const auto& rule = *winner.rule;
  // No lead falls below 0, so a class saves nothing up while it is idle or held back.
  for (auto& [tos, state] : classes_)
    if (state.is_priority == rule.is_priority)
      state.lead = std::max(0.0, state.lead - winner.lead);
  if (rule.bits_per_second != 0) {
    const auto paced = static_cast<std::size_t>(paced_turn.count() * bytes_per_second(rule));
    most_bytes = std::min(most_bytes, std::bit_floor(std::max(paced, least_turn_bytes)));
  }
  const auto id = winner.lane->first;
  const auto asked = winner.lane->second;
  auto rest = asked.load;
  rest.has_new = rest.has_numbered = false;
  set(id, rest, now);
  return {id,
          rule.tos,
          most_bytes,
          asked.load.held_bytes + winner.room_bytes,
          winner.may_begin_bytes,
          now - asked.since,
          asked.waited_for_rate,
          asked.waited_for_buffer};
}

} // namespace rdsd
