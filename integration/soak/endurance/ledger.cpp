#include "integration/soak/endurance/ledger.hpp"

#include <algorithm>
#include <istream>
#include <ostream>

namespace rdsd::soak {

class ledger::number_set {
public:
  /// Returns how many of them are new.
  std::uint64_t add(run more) {
    const auto fresh = more.end - more.first - count_in(more);
    for (auto each = ends_.lower_bound(more.first); each != ends_.end() && each->second <= more.end;
         each = ends_.erase(each))
      more = {std::min(more.first, each->second), std::max(more.end, each->first)};
    ends_[more.end] = more.first;
    return fresh;
  }

  std::uint64_t count_in(run range) const {
    std::uint64_t count = 0;
    for (auto each = ends_.upper_bound(range.first);
         each != ends_.end() && each->second < range.end; ++each)
      count += std::min(range.end, each->first) - std::max(range.first, each->second);
    return count;
  }

  /// One more than the highest.
  std::uint64_t end() const { return ends_.empty() ? 0 : ends_.rbegin()->first; }

private:
  /// Runs that do not touch, from the end of each to its first.
  std::map<std::uint64_t, std::uint64_t> ends_;
};

void ledger::note(flow_key flow, fact what, std::uint64_t first, std::uint64_t count) {
  if (count == 0)
    return;
  auto& runs = flows_[flow].at(static_cast<std::size_t>(what));
  if (!runs.empty() && runs.back().end == first)
    runs.back().end += count;
  else
    runs.push_back({first, first + count});
}

void ledger::write(std::ostream& out) const {
  for (const auto& [key, flow] : flows_)
    for (std::size_t what = 0; what < flow.size(); ++what)
      for (const auto& [first, end] : flow[what])
        out << "run " << key.client << ' ' << key.destination << ' ' << what << ' ' << first << ' '
            << end - first << '\n';
  out << "end\n";
}

void ledger::append(std::istream& in) {
  std::string word;
  flow_key key;
  unsigned what = 0;
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  while (in >> word && word == "run" &&
         in >> key.client >> key.destination >> what >> first >> count)
    note(key, static_cast<fact>(what), first, count);
  if (word != "end")
    throw std::runtime_error{"a client's ledger is cut short"};
}

audit ledger::check() const {
  audit sums;
  for (const auto& [key, flow] : flows_)
    check_flow(flow, sums);
  return sums;
}

audit ledger::check(flow_key only) const {
  audit sums;
  if (const auto found = flows_.find(only); found != flows_.end())
    check_flow(found->second, sums);
  return sums;
}

void ledger::check_flow(const runs_by_fact& flow, audit& sums) {
  const auto runs = [&flow](fact what) -> const auto& {
    return flow.at(static_cast<std::size_t>(what));
  };
  number_set arrived;
  std::uint64_t distinct = 0;
  for (const run each : runs(fact::arrived)) {
    if (const run late{each.first, std::min(each.end, arrived.end())}; late.first < late.end)
      sums.reordered += late.end - late.first - arrived.count_in(late);
    sums.repeated += arrived.count_in(each);
    distinct += arrived.add(each);
  }

  number_set settled;
  // Returns how many have this outcome, and how many of those arrived.
  const auto settle = [&](fact outcome) {
    std::pair<std::uint64_t, std::uint64_t> counts;
    for (const run each : runs(outcome)) {
      counts.first += each.end - each.first;
      counts.second += arrived.count_in(each);
      sums.without_one_outcome += each.end - each.first - settled.add(each);
    }
    return counts;
  };
  const auto [acknowledged, kept] = settle(fact::acknowledged);
  const auto [refused, refused_and_arrived] = settle(fact::refused);
  const auto [in_doubt, in_doubt_and_arrived] = settle(fact::in_doubt);
  sums.acknowledged += acknowledged;
  sums.lost += acknowledged - kept;
  sums.refused += refused;
  sums.in_doubt += in_doubt;
  sums.in_doubt_and_arrived += in_doubt_and_arrived;

  for (const run each : runs(fact::accepted)) {
    sums.accepted += each.end - each.first;
    sums.without_one_outcome += each.end - each.first - settled.count_in(each);
    distinct -= arrived.count_in(each);
  }
  sums.unexpected += distinct + refused_and_arrived;
}

} // namespace rdsd::soak
