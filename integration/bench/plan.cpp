#include "integration/bench/plan.hpp"

#include <boost/program_options.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <iostream>

namespace rdsd::bench {
namespace {

namespace po = boost::program_options;

using names = std::vector<std::string>;

bool is_chosen(const names& chosen, std::string_view name) {
  return chosen.empty() || std::ranges::find(chosen, name) != chosen.end();
}

void choose(std::vector<bench_case>& cases, const names& case_names, const names& side_names) {
  for (const auto& name : case_names)
    if (std::ranges::count(cases, name, &bench_case::name) == 0)
      throw usage_error{"there is no such --case; --help lists them"};
  std::erase_if(cases, [&](const auto& each) { return !is_chosen(case_names, each.name); });
  for (const auto& name : side_names)
    if (std::ranges::none_of(cases, [&](const bench_case& each) {
          return std::ranges::count(each.sides, name, &side::name) > 0;
        }))
      throw usage_error{"no chosen case has such a --side; --help lists them"};
  for (auto& each : cases)
    std::erase_if(each.sides, [&](const side& its) { return !is_chosen(side_names, its.name); });
  std::erase_if(cases, [](const auto& each) { return each.sides.empty(); });
}

void print_help(const po::options_description& options) {
  std::cout << "Usage: rdsd-bench [OPTION]...\n"
               "Measures rdsd on loopback, beside other libraries and bare TCP.\n\n"
            << options << "\nCases, with their sides:\n";
  for (const auto& each : all_cases()) {
    std::cout << fmt::format("  {:19}{}\n{:22}", each.name, each.title, "");
    for (const auto& its : each.sides)
      std::cout << ' ' << its.name;
    std::cout << '\n';
  }
  std::cout << "\nExample: rdsd-bench --case 64B --side rdsd --side zeromq --runs 3\n";
}

} // namespace

std::optional<plan> parse_plan(int argc, char** argv) {
  plan chosen;
  names cases;
  names sides;
  po::options_description options{"Options", 100};
  auto add = options.add_options();
  add("case", po::value(&cases)->value_name("NAME"), "run only this case; may be repeated");
  add("side", po::value(&sides)->value_name("NAME"), "run only this side; may be repeated");
  add("seconds", po::value(&chosen.seconds_per_run)->value_name("S"),
      "measure each run for this long, from 0.001 to 600 (default 0.6)");
  add("runs", po::value(&chosen.runs)->value_name("N"),
      "runs per case and side, from 1 to 1000 (default 5)");
  add("json", po::value(&chosen.json_path)->value_name("FILE"), "write every figure as JSON");
  add("chart", po::value(&chosen.chart_path)->value_name("FILE"), "write a chart as SVG");
  add("page", po::value(&chosen.page_path)->value_name("FILE"),
      "replace the tables in this Markdown page; needs all cases and sides");
  add("help,h", "show this text");
  po::variables_map given;
  try {
    po::store(po::command_line_parser{argc, argv}.options(options).positional({}).run(), given);
    po::notify(given);
  } catch (const po::error& problem) {
    throw usage_error{problem.what()};
  }
  if (given.contains("help")) {
    print_help(options);
    return std::nullopt;
  }
  if (!(chosen.seconds_per_run >= 0.001 && chosen.seconds_per_run <= 600))
    throw usage_error{"--seconds must be from 0.001 to 600"};
  if (chosen.runs < 1 || chosen.runs > 1000)
    throw usage_error{"--runs must be from 1 to 1000"};
  if (given.contains("page") && !(cases.empty() && sides.empty()))
    throw usage_error{"--page shows one whole run, so it excludes --case and --side"};
  choose(chosen.cases, cases, sides);
  return chosen;
}

} // namespace rdsd::bench
