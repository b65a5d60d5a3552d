// The benchmark's checks, arithmetic and output. Speed is not judged.
#include "integration/bench/report/report.hpp"
#include "integration/bench/trials/meters.hpp"
#include "integration/bench/worker/messages.hpp"
#include "integration/harness/two_hosts.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

namespace rdsd::bench {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

using message = std::array<std::byte, 64>;

message next_of(outbox& out) {
  message made{};
  out.stamp(made);
  return made;
}

bool accepts(inbox in, const std::vector<message>& messages,
             std::size_t size = sizeof(message)) try {
  for (const auto& each : messages)
    in.check(each.data(), size);
  return true;
} catch (const std::runtime_error&) {
  return false;
}

harness::finished_process run_bench(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), harness::program_path("rdsd-bench"));
  harness::child_process bench{arguments};
  const int status = bench.wait(20 * harness::patience());
  return {status, bench.output(), bench.errors()};
}

/// The first case, whose target is at least three times ZeroMQ's rate.
case_result rates_of(const std::vector<double>& ours, double theirs) {
  case_result made{all_cases().front()};
  made.sides = {{{"rdsd", "rdsd"}}, {{"zeromq", "ZeroMQ"}, {{{metrics::rate.key, theirs}}}}};
  for (const double each : ours)
    made.sides[0].runs.push_back({{metrics::rate.key, each}});
  return made;
}

TEST(bench, a_receiver_rejects_loss_repeats_disorder_damage_and_strays) {
  outbox out{0};
  outbox stranger{1};
  const message first = next_of(out);
  const message second = next_of(out);
  out.close();
  const message last = next_of(out);
  message damaged = first;
  damaged.back() = std::byte{1};
  const inbox in{{}, 0};
  EXPECT_TRUE(accepts(in, {first, second, last}));
  EXPECT_FALSE(accepts(in, {first, last}));
  EXPECT_FALSE(accepts(in, {first, first}));
  EXPECT_FALSE(accepts(in, {second, first}));
  EXPECT_FALSE(accepts(in, {damaged}));
  EXPECT_FALSE(accepts(in, {first}, sizeof(message) - 1));
  EXPECT_FALSE(accepts(in, {next_of(stranger)}));
  EXPECT_FALSE(accepts(in, {first, second, last, next_of(out)}));
  EXPECT_TRUE(accepts({{.receivers = 2}, 0}, {first, last}));
  EXPECT_FALSE(accepts({{.receivers = 2}, 1}, {first}));
}

TEST(bench, a_target_is_judged_by_the_ratio_of_medians) {
  EXPECT_THAT(as_text(table_of(rates_of({90e6, 1e6, 6e6}, 2e6))),
              ContainsRegex(R"(6\.00 \(1\.00 to 90\.0\) +3\.00 \(at least 3x: met\))"));
  EXPECT_THAT(as_text(table_of(rates_of({90e6, 1e6, 5.9e6}, 2e6))),
              HasSubstr("2.95 (at least 3x: MISSED)"));
  auto subject = rates_of({6e6}, 2e6);
  EXPECT_TRUE(subject.judge({metrics::rate, relation::at_most, 3})->is_met);
  EXPECT_FALSE(subject.judge({metrics::rate, relation::at_most, 2.9})->is_met);
  EXPECT_FALSE(subject.judge({metrics::rate, relation::under, 3})->is_met);
  subject.sides.pop_back();
  EXPECT_FALSE(subject.judge(subject.of.targets.at(0)));
}

TEST(bench, the_meters_count_exactly) {
  if (!allocation_meter::is_available() && !system_call_meter::is_available())
    GTEST_SKIP() << "neither meter works in this build, for this user";
  EXPECT_NO_THROW(prove_meters());
}

void expect_whole(const bench_case& planned, const nlohmann::json& measured) {
  SCOPED_TRACE(planned.name);
  EXPECT_EQ(measured.at("name"), planned.name);
  if ((std::string_view{planned.shown.front().key} == metrics::pause.key ||
       planned.name.starts_with("class-")) &&
      !harness::two_hosts::is_available())
    return;
  EXPECT_EQ(measured.at("targets").size(), planned.targets.size());
  ASSERT_EQ(measured.at("sides").size(), planned.sides.size());
  for (const auto& side : measured["sides"]) {
    const auto& first = planned.shown.front();
    if (side.contains("unavailable"))
      EXPECT_THAT(side.at("name").get<std::string>(), testing::AnyOf("nng", "ucx"));
    else
      EXPECT_GE(side.at("figures").at(first.key).at("median").get<double>(), 0) << side;
  }
}

TEST(bench, runs_every_case_and_writes_every_output) {
  const harness::scratch_folder folder;
  const auto file = [&](const char* name) { return (folder.path() / name).string(); };
  std::filesystem::copy_file(PAGE, file("page.md"));
  const auto ended = run_bench({"--seconds", "0.01", "--runs", "1", "--json", file("all.json"),
                                "--chart", file("chart.svg"), "--page", file("page.md")});
  ASSERT_EQ(ended.status, 0) << ended.errors;

  const auto report = nlohmann::json::parse(harness::read_file(file("all.json")));
  const auto page = harness::read_file(file("page.md"));
  const auto chart = harness::read_file(file("chart.svg"));
  const auto cases = all_cases();
  ASSERT_EQ(report.at("cases").size(), cases.size());
  for (std::size_t i = 0; i < cases.size(); ++i) {
    expect_whole(cases[i], report["cases"][i]);
    const std::string title{cases[i].title};
    EXPECT_THAT(ended.output, HasSubstr(title));
    EXPECT_THAT(page, HasSubstr("### " + title));
    if (!cases[i].name.starts_with("class-") || harness::two_hosts::is_available()) {
      EXPECT_EQ(chart.find(title) == std::string::npos, cases[i].baseline.empty()) << title;
    }
  }
  EXPECT_THAT(ended.output, ContainsRegex(R"(\(at least 3x: (met|MISSED)\))"));
  EXPECT_THAT(page, AllOf(HasSubstr("of 1 x 0.01 s"), HasSubstr("## Method")));
  EXPECT_THAT(chart, AllOf(testing::StartsWith("<svg"), testing::EndsWith("</svg>\n")));
}

TEST(bench, fails_a_run_whose_fault_shows_only_as_it_is_cleared_away) {
  // The benchmark takes the rdsd beside it. This one works, but prints what a sanitizer would.
  const harness::scratch_folder folder;
  const auto copy = folder.path() / "rdsd-bench";
  std::filesystem::copy_file(harness::program_path("rdsd-bench"), copy);
  std::filesystem::create_symlink(harness::program_path("rdsd-bench-worker"),
                                  folder.path() / "rdsd-bench-worker");
  const auto daemon = folder.path() / "rdsd";
  harness::write_file(daemon, "#!/bin/sh\necho Sanitizer >&2\nexec \"$REAL_RDSD\" \"$@\"\n");
  std::filesystem::permissions(daemon, std::filesystem::perms::owner_all);
  const auto ended = harness::run({copy, "--case", "flood", "--seconds", "0.01", "--runs", "1"},
                                  {.environment = {{"REAL_RDSD", harness::program_path("rdsd")}}});
  EXPECT_EQ(ended.status, 1);
  EXPECT_THAT(ended.output, HasSubstr("sanitizer's report"));
  EXPECT_THAT(ended.errors, HasSubstr("a check failed during the run or after it"));
}

TEST(bench, rejects_wrong_arguments_before_it_measures) {
  const harness::scratch_folder folder;
  const std::string unmarked = folder.path() / "page.md";
  harness::write_file(unmarked, "text\n");
  for (const auto& [arguments, status, complaint] :
       std::vector<std::tuple<std::vector<std::string>, int, std::string>>{
           {{"--case", "65B"}, 2, "no such --case"},
           {{"--case", "idle", "--side", "zeromq"}, 2, "--side"},
           {{"--case", "idle", "--page", unmarked}, 2, "excludes"},
           {{"--page", unmarked}, 1, "lacks the two marks"},
           {{"--json", folder.path() / "none/all.json"}, 1, "cannot write"}}) {
    const auto ended = run_bench(arguments);
    EXPECT_EQ(ended.status, status);
    EXPECT_EQ(ended.output, "");
    EXPECT_THAT(ended.errors, HasSubstr(complaint));
  }
}

} // namespace
} // namespace rdsd::bench
