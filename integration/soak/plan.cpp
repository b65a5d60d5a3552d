#include "integration/soak/plan.hpp"

#include <boost/program_options.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <random>

namespace rdsd::soak {
namespace {

namespace po = boost::program_options;

constexpr std::string_view introduction = R"(Usage: rdsd-soak [OPTION]...
Holds real daemons to rdsd's promises, for a long time and at a large size. It prints Markdown.
Exit status: 0 if all held, 1 if delivery or a step failed, 2 for a wrong argument, and 3 if only
a figure missed its target.

)";

/// An option for a number, whose default is what `target` holds now.
template <class Target>
void add_number(po::options_description& options, const char* name, Target& target, double least,
                double most, std::string_view meaning) {
  constexpr bool is_whole = std::is_integral_v<Target>;
  double usual = 0;
  if constexpr (is_whole)
    usual = static_cast<double>(target);
  else
    usual = target.count();
  const auto take = [=, &target](double given) {
    if (!(given >= least && given <= most) || (is_whole && given != std::floor(given)))
      throw usage_error{fmt::format("--{} must be a {}number from {} to {}", name,
                                    is_whole ? "whole " : "", least, most)};
    target = static_cast<Target>(given);
  };
  options.add_options()(name, po::value<double>()->value_name(is_whole ? "N" : "S")->notifier(take),
                        fmt::format("{} (default {})", meaning, usual).c_str());
}

po::options_description options_for(plan& chosen) {
  po::options_description all{"Options", 100};
  auto add = all.add_options();
  add("part", po::value(&chosen.parts)->value_name("NAME"),
      "run only endurance, scale or key-rate; may be repeated");
  add("no-key", "run no daemon with a key, and so leave out key-rate");
  add("daemon-flag", po::value(&chosen.daemon_flags)->value_name("ARG"),
      "one more argument for each rdsd, as in --daemon-flag=--threads=2; may be repeated");
  add("help,h", "show this text");

  po::options_description endurance{"Endurance", 100};
  add_number(endurance, "seconds", chosen.duration, 0.1, 86'400, "how long it lasts");
  add_number(endurance, "nodes", chosen.nodes, plan::steady_nodes + 1, plan::most_nodes,
             "how many nodes");
  endurance.add_options()("seed", po::value(&chosen.seed)->value_name("N"),
                          "decides the faults and the traffic (default: a random one)");
  endurance.add_options()("sabotage", po::bool_switch(&chosen.sabotage),
                          "have a client lose, repeat and reorder one datagram each, which must "
                          "fail the run");

  po::options_description scale{"Scale", 100};
  add_number(scale, "peers", chosen.peers, plan::size_step, 4000, "peers of the larger hub");
  add_number(scale, "sockets", chosen.sockets, plan::size_step, 16'000, "its sockets");
  add_number(scale, "idle-seconds", chosen.idle_time, 0.01, 600, "how long idle CPU is watched");

  po::options_description rates{"Rates, in scale and key-rate", 100};
  add_number(rates, "runs", chosen.runs, 1, 1000, "runs behind each median");
  add_number(rates, "run-seconds", chosen.run_time, 0.001, 600, "the length of each");
  all.add(endurance).add(scale).add(rates);
  return all;
}

} // namespace

bool plan::includes(std::string_view part) const {
  return parts.empty() || std::ranges::find(parts, part) != parts.end();
}

std::optional<plan> parse_plan(int argc, char** argv) {
  plan chosen{.seed = std::random_device{}()};
  const auto options = options_for(chosen);
  po::variables_map given;
  try {
    po::store(po::command_line_parser{argc, argv}.options(options).positional({}).run(), given);
    po::notify(given);
  } catch (const po::error& problem) {
    throw usage_error{problem.what()};
  }
  if (given.contains("help")) {
    std::cout << introduction << options;
    return std::nullopt;
  }
  chosen.with_key = !given.contains("no-key");
  for (const auto& each : chosen.parts) {
    if (each != "endurance" && each != "scale" && each != "key-rate")
      throw usage_error{"--part must be endurance, scale or key-rate"};
    if (each == "key-rate" && !chosen.with_key)
      throw usage_error{"--part key-rate excludes --no-key"};
  }
  return chosen;
}

} // namespace rdsd::soak
