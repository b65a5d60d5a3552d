#include "integration/soak/endurance/faults.hpp"

#include <algorithm>
#include <thread>

namespace rdsd::soak {

using std::chrono::milliseconds;

fault_dealer::fault_dealer(testbed& bed, const plan& chosen)
    : bed_(bed), luck_(chosen.seed), longest_gap_(std::min(seconds{0.6}, chosen.duration / 10)) {
  const std::size_t if_filtered = bed.filter() != nullptr ? 1 : 0;
  kinds_ = {{"Resets of a node's links", &fault_dealer::reset_links, 3},
            {"Aborts of TCP connections", &fault_dealer::abort_connections, 2 * if_filtered},
            {"Black holes", &fault_dealer::open_black_hole, 4 * if_filtered},
            {"Restarts after SIGTERM", &fault_dealer::terminate, 2, true},
            {"Restarts after SIGKILL", &fault_dealer::kill, 2, true},
            {"The same, and another kill as it starts", &fault_dealer::kill_twice, 1, true},
            {"Pauses of a daemon", &fault_dealer::pause},
            {"Kills of a keeper", &fault_dealer::kill_keeper},
            {"Losses of daemon and keeper", &fault_dealer::lose_state, 1, true}};
}

void fault_dealer::step() {
  mend_until(clock::now());
  if (clock::now() < next_)
    return;
  deal();
  next_ = clock::now() + std::chrono::ceil<milliseconds>(longest_gap_ * luck_.below(1000) / 1000);
}

void fault_dealer::mend_all() {
  mend_until(clock::time_point::max());
}

std::vector<std::pair<std::string_view, std::uint64_t>> fault_dealer::tally() const {
  std::vector<std::pair<std::string_view, std::uint64_t>> counts;
  counts.reserve(kinds_.size());
  for (const auto& each : kinds_)
    counts.emplace_back(each.name, each.count);
  return counts;
}

void fault_dealer::reset_links(std::size_t place) {
  bed_.node(place).reset_links();
}

void fault_dealer::abort_connections(std::size_t place) {
  bed_.filter()->abort_connections(luck_.pick(bed_.node(place).options().addresses));
}

/// Around one rail or the whole node, towards one other node or all, one way or both.
void fault_dealer::open_black_hole(std::size_t place) {
  packet_filter::black_hole hole{bed_.node(place).options().addresses};
  if (luck_.one_in(2))
    hole.from = {luck_.pick(hole.from)};
  if (luck_.one_in(3))
    hole.to =
        bed_.node((place + 1 + luck_.below(bed_.size() - 1)) % bed_.size()).options().addresses;
  if (luck_.one_in(2))
    std::swap(hole.from, hole.to);
  const auto end = some_time_on();
  if (luck_.one_in(2))
    holes_.insert({end, {hole.to, hole.from}});
  holes_.emplace(end, std::move(hole));
  apply_black_holes();
}

void fault_dealer::terminate(std::size_t place) {
  bed_.stop(place, SIGTERM);
  absent_[place] = {some_time_on()};
}

void fault_dealer::kill(std::size_t place) {
  bed_.stop(place, SIGKILL);
  absent_[place] = {some_time_on()};
}

void fault_dealer::kill_twice(std::size_t place) {
  kill(place);
  bed_.node(place).launch();
  std::this_thread::sleep_for(milliseconds{luck_.magnitude(6)});
  bed_.node(place).kill();
}

void fault_dealer::pause(std::size_t place) {
  bed_.node(place).process().pause();
  absent_[place] = {some_time_on(), true};
}

void fault_dealer::kill_keeper(std::size_t place) {
  const auto& node = bed_.node(place);
  const pid_t victim = node.keepers().at(0);
  harness::kill_and_await(victim);
  harness::wait_for("a new keeper", [&] {
    const auto now = node.keepers();
    return !now.empty() && std::ranges::count(now, victim) == 0;
  });
}

void fault_dealer::lose_state(std::size_t place) {
  bed_.lose_state(place);
  absent_[place] = {some_time_on()};
}

void fault_dealer::deal() {
  if (deck_.empty())
    for (std::size_t i = 0; i < kinds_.size(); ++i)
      deck_.insert(deck_.end(), kinds_[i].per_deck, i);
  std::swap(luck_.pick(deck_), deck_.back());
  auto& drawn = kinds_[deck_.back()];
  deck_.pop_back();
  const std::size_t first = drawn.ends_daemon ? plan::steady_nodes : 0;
  const std::size_t place = first + luck_.below(bed_.size() - first);
  bring_back(place);
  (this->*drawn.strike)(place);
  ++drawn.count;
  if (deck_.empty())
    ++decks_dealt_;
}

void fault_dealer::mend_until(clock::time_point when) {
  if (const auto lasting = holes_.upper_bound(when); lasting != holes_.begin()) {
    holes_.erase(holes_.begin(), lasting);
    apply_black_holes();
  }
  for (std::size_t place = 0; place < bed_.size(); ++place)
    if (const auto found = absent_.find(place);
        found != absent_.end() && found->second.until <= when)
      bring_back(place);
}

void fault_dealer::bring_back(std::size_t place) {
  const auto away = absent_.extract(place);
  if (away && away.mapped().is_pause)
    bed_.node(place).process().resume();
  else if (away)
    bed_.start(place);
}

void fault_dealer::apply_black_holes() const {
  std::vector<packet_filter::black_hole> all;
  all.reserve(holes_.size());
  for (const auto& [end, hole] : holes_)
    all.push_back(hole);
  bed_.filter()->set(all);
}

/// Most faults are short. One in eight outlasts the time after which a silent peer is given up.
clock::time_point fault_dealer::some_time_on() {
  return clock::now() +
         milliseconds{luck_.one_in(8) ? 5000 + luck_.below(2000) : luck_.below(1200)};
}

} // namespace rdsd::soak
