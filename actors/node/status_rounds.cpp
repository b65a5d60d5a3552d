#include "actors/node/status_rounds.hpp"

#include <algorithm>

namespace rdsd {

void status_rounds::begin(round wanted) {
  const auto end = std::min(wanted.actors.size(), wanted.asked + slice);
  for (; wanted.asked < end; ++wanted.asked)
    rt::tell(wanted.actors[wanted.asked],
             status_query{{wanted.collector, {}}, wanted.datagrams_listed});
  if (end < wanted.actors.size())
    rounds_.push_back(std::move(wanted));
  if (!rounds_.empty() && !timer_.is_running())
    timer_.start(between_slices);
}

void status_rounds::take_turn() {
  auto next = std::move(rounds_.front());
  rounds_.pop_front();
  begin(std::move(next));
}

} // namespace rdsd
