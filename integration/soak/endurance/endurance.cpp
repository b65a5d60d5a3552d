#include "integration/bench/trials/trials.hpp"
#include "integration/harness/key_file.hpp"
#include "integration/soak/endurance/faults.hpp"
#include "integration/soak/endurance/memory_log.hpp"
#include "integration/soak/parts.hpp"

#include <fmt/core.h>

#include <cmath>
#include <thread>

namespace rdsd::soak {
namespace {

using namespace std::chrono_literals;

/// A run of another length is held to the same rate.
constexpr double datagrams_in_ten_minutes = 100e6;
/// Without a calm now and then, a later fault could free a flow that an earlier one left stuck.
constexpr std::size_t decks_between_calms = 4;

struct ordeal {
  seconds length{};
  /// The longest wait for outcomes, once faults had ceased.
  seconds longest_recovery{};
  memory_log memory;
};

/// However short the plan, each kind of fault comes at least once.
ordeal endure(const plan& chosen, testbed& bed, fault_dealer& faults) {
  ordeal found;
  const auto calm = [&] {
    faults.mend_all();
    const auto from = clock::now();
    bed.call_roll();
    found.longest_recovery = std::max<seconds>(found.longest_recovery, clock::now() - from);
  };
  const auto start = clock::now();
  auto next_sample = start;
  for (auto next_calm = decks_between_calms;
       clock::now() - start < chosen.duration || faults.decks_dealt() == 0;) {
    faults.step();
    bed.check_clients();
    if (clock::now() >= next_sample) {
      found.memory.sample(bed);
      next_sample = clock::now() + 500ms;
    }
    if (faults.decks_dealt() == next_calm) {
      calm();
      next_calm += decks_between_calms;
      print_progress(fmt::format("{:.0f} s, {} datagrams", seconds{clock::now() - start}.count(),
                                 count_text(bed.received())));
    }
    std::this_thread::sleep_for(10ms);
  }
  calm();
  found.length = clock::now() - start;
  return found;
}

bench::table course_of(const audit& sums, const testbed& bed, const fault_dealer& faults,
                       const ordeal& found) {
  bench::table rows{{"", "Count"}};
  const auto add = [&](std::string_view what, std::uint64_t count) {
    rows.push_back({std::string{what}, count_text(count)});
  };
  add("Datagrams accepted", sums.accepted);
  add("acknowledged", sums.acknowledged);
  add("of those, to the sender's own node", bed.acknowledged_locally());
  add("refused, while a node that had lost its state had no socket", sums.refused);
  add("in doubt, after a loss of state", sums.in_doubt);
  add("in doubt, and arrived", sums.in_doubt_and_arrived);
  for (const auto& [name, count] : faults.tally())
    add(name, count);
  add("Packets that black holes swallowed", bed.filter() != nullptr ? bed.filter()->dropped() : 0);
  for (const char* name : {"links_lost", "links_silent", "failovers", "datagrams_resent",
                           "duplicates_dropped", "ports_congested"})
    add(fmt::format("The daemons' `{}`", name), bed.counted(name));
  rows.push_back({"Longest wait for all outcomes once faults ceased, s",
                  figure_text(found.longest_recovery.count())});
  return rows;
}

void judge_endurance(const audit& sums, const testbed& bed, scorecard& score) {
  score.forbid("Acknowledged, but lost", sums.lost);
  score.forbid("Repeated", sums.repeated);
  score.forbid("Reordered", sums.reordered);
  score.forbid("Arrived, though refused or never sent", sums.unexpected);
  score.forbid("Without exactly one outcome", sums.without_one_outcome);
  score.forbid("Failed actors, and frames, TLS records or channels found faulty",
               bed.counted("actor_failures") + bed.counted("malformed_frames") +
                   bed.counted("authentication_failures") + bed.counted("corrupt_channels"));
  score.at_least("Packets lost in black holes",
                 bed.filter() != nullptr ? static_cast<double>(bed.filter()->dropped()) : 0, 1);
}

} // namespace

void run_endurance(const plan& chosen, scorecard& score) {
  print_progress(fmt::format("endurance, with --seed {}", chosen.seed));
  if (!packet_filter::is_available())
    print_progress("no black holes: they take a network namespace, nft and ss");
  const harness::key_file key;
  testbed bed{chosen, chosen.with_key ? key.flags(chosen.daemon_flags) : chosen.daemon_flags};
  fault_dealer faults{bed, chosen};
  const auto found = endure(chosen, bed, faults);
  if (chosen.with_key)
    bench::check_encryption(bed.node(0));
  const auto sums = bed.finish().check();

  print_section("Endurance",
                fmt::format("{} nodes {} a key, for {:.0f} s, with seed {}.", chosen.nodes,
                            chosen.with_key ? "with" : "without", found.length.count(),
                            chosen.seed),
                course_of(sums, bed, faults, found));
  print_section("Memory meanwhile", "Medians of two samples a second.", found.memory.by_fifths());
  score.at_least(
      fmt::format("Datagrams acknowledged between nodes in {:.0f} s", found.length.count()),
      static_cast<double>(sums.acknowledged - bed.acknowledged_locally()),
      std::ceil(datagrams_in_ten_minutes * (chosen.duration / 10min)));
  judge_endurance(sums, bed, score);
  found.memory.judge(score);
}

} // namespace rdsd::soak
