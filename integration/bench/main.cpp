#include "integration/bench/trial.hpp"

#include <boost/program_options.hpp>
#include <fmt/core.h>

#include <iostream>
#include <thread>

namespace rdsd::bench {
namespace {

namespace po = boost::program_options;

struct side {
  std::string_view name;
  std::string_view heading;
  figures (*run)(const workload&);
};

/// How one of a run's figures is shown.
struct row {
  std::string_view label;
  double divisor = 1;
};

struct bench_case {
  std::string_view name;
  traffic kind;
  std::size_t message_bytes;
  std::vector<row> rows;
  /// If set, the case is for rdsd alone, and this runs it.
  figures (*run_alone)(const workload&) = nullptr;
};

struct plan {
  std::vector<side> sides{{"rdsd", "rdsd", try_rdsd}, {"zeromq", "ZeroMQ", try_zeromq}};
  std::vector<bench_case> cases{
      {"64B", traffic::one_way, 64, {{"64 B, million msg/s", 1e6}}},
      {"1KiB", traffic::one_way, 1024, {{"1 KiB, million msg/s", 1e6}}},
      {"64KiB", traffic::one_way, 65536, {{"64 KiB, thousand msg/s", 1e3}}},
      {"round-trip",
       traffic::round_trip,
       64,
       {{"64 B round trip p50, us"}, {"64 B round trip p99, us"}}},
      {"restart-sender", traffic::one_way, 1024, {{"sender's restart, ms"}}, try_sender_restart},
      {"restart-receiver",
       traffic::one_way,
       1024,
       {{"receiver's restart, ms"}},
       try_receiver_restart},
      {"flood",
       traffic::one_way,
       1024,
       {{"flood: other port, %"},
        {"flood: receiver, MiB", 1 << 20},
        {"flood: sender, MiB", 1 << 20}},
       try_flood}};
  double seconds_per_run = 1;
  int runs = 5;
};

void keep_only(auto& choices, const po::variables_map& given, const std::string& option) {
  if (!given.contains(option))
    return;
  const auto& wanted = given[option].as<std::string>();
  std::erase_if(choices, [&](const auto& each) { return each.name != wanted; });
  if (choices.empty())
    throw po::error{fmt::format("there is no such --{}; --help lists them", option)};
}

/// Empty if only help was asked for.
std::optional<plan> parse(int argc, char** argv) {
  plan chosen;
  po::options_description options{"Options", 100};
  auto add = options.add_options();
  add("case", po::value<std::string>()->value_name("NAME"),
      "run only 64B, 1KiB, 64KiB, round-trip, restart-sender, restart-receiver or flood");
  add("side", po::value<std::string>()->value_name("NAME"), "run only rdsd or zeromq");
  add("seconds", po::value(&chosen.seconds_per_run)->value_name("S"),
      "measure each run for this long, from 0.001 to 600 (default 1)");
  add("runs", po::value(&chosen.runs)->value_name("N"),
      "runs per case and side, from 1 to 1000 (default 5)");
  add("help,h", "show this text");
  po::variables_map given;
  po::store(po::command_line_parser{argc, argv}.options(options).positional({}).run(), given);
  po::notify(given);
  if (given.contains("help")) {
    std::cout << "Usage: rdsd-bench [OPTION]...\n"
                 "Measures two clients through two daemons on loopback, beside ZeroMQ over TCP.\n\n"
              << options << "\nExample: rdsd-bench --case 64B --side rdsd --seconds 10 --runs 1\n";
    return std::nullopt;
  }
  keep_only(chosen.cases, given, "case");
  keep_only(chosen.sides, given, "side");
  if (chosen.sides.front().name != "rdsd")
    std::erase_if(chosen.cases, [](const auto& each) { return each.run_alone != nullptr; });
  if (chosen.cases.empty())
    throw po::error{"that --case is for rdsd alone"};
  if (!(chosen.seconds_per_run >= 0.001 && chosen.seconds_per_run <= 600))
    throw po::error{"--seconds must be from 0.001 to 600"};
  if (chosen.runs < 1 || chosen.runs > 1000)
    throw po::error{"--runs must be from 1 to 1000"};
  return chosen;
}

/// Every run's figures, for each side. The sides take turns, also at going first, so that a
/// machine whose speed drifts treats them alike.
std::vector<std::vector<figures>> measure(const plan& chosen, const bench_case& subject) {
  const workload work{subject.kind, subject.message_bytes, seconds{chosen.seconds_per_run}};
  std::vector<std::vector<figures>> results(subject.run_alone != nullptr ? 1 : chosen.sides.size());
  for (std::size_t run = 0; std::cmp_less(run, chosen.runs); ++run) {
    for (std::size_t turn = 0; turn < results.size(); ++turn) {
      const auto which = (run + turn) % results.size();
      const auto trial = subject.run_alone != nullptr ? subject.run_alone : chosen.sides[which].run;
      results[which].push_back(trial(work));
    }
  }
  return results;
}

void print_heading(const plan& chosen) {
  fmt::print("TCP on loopback, {} CPUs, ZeroMQ {}. Median (least to most) of {} x {} s.\n\n{:24}",
             std::thread::hardware_concurrency(), zeromq_version(), chosen.runs,
             chosen.seconds_per_run, "");
  for (const auto& each : chosen.sides)
    fmt::print("{:>9}{:20}", each.heading, "");
  fmt::print("{}\n", chosen.sides.size() == 2 ? "rdsd/ZeroMQ" : "");
}

void print_rows(const bench_case& subject, const std::vector<std::vector<figures>>& results) {
  for (std::size_t index = 0; index < subject.rows.size(); ++index) {
    fmt::print("{:24}", subject.rows[index].label);
    std::vector<double> medians;
    for (const auto& runs : results) {
      std::vector<double> values;
      values.reserve(runs.size());
      for (const auto& run : runs)
        values.push_back(run.at(index) / subject.rows[index].divisor);
      medians.push_back(percentile(values, 0.5));
      const auto [least, most] = std::ranges::minmax(values);
      fmt::print("{:9.2f} {:19}", medians.back(), fmt::format("({:.2f} to {:.2f})", least, most));
    }
    fmt::print("{}\n", medians.size() == 2 ? fmt::format("{:11.2f}", medians[0] / medians[1]) : "");
  }
}

} // namespace
} // namespace rdsd::bench

int main(int argc, char** argv) {
  using namespace rdsd::bench;
  try {
    if (const auto chosen = parse(argc, argv)) {
      print_heading(*chosen);
      for (const auto& each : chosen->cases)
        print_rows(each, measure(*chosen, each));
    }
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "rdsd-bench: " << error.what() << '\n';
    return dynamic_cast<const po::error*>(&error) != nullptr ? 2 : 1;
  }
}
