#include "integration/bench/trials/meters.hpp"
#include "integration/harness/verdict.hpp"
#include "integration/soak/parts.hpp"

#include <fmt/format.h>

#include <sys/resource.h>

#include <iostream>

namespace rdsd::soak {
namespace {

void use_all_descriptors() {
  rlimit limit{};
  harness::checked(::getrlimit(RLIMIT_NOFILE, &limit), "cannot read the limit on descriptors");
  limit.rlim_cur = limit.rlim_max;
  harness::checked(::setrlimit(RLIMIT_NOFILE, &limit), "cannot raise the limit on descriptors");
}

int carry_out(const plan& chosen) {
  use_all_descriptors();
  scorecard score;
  const auto attempt = [&](std::string_view name, auto* part) {
    if (!chosen.includes(name))
      return;
    try {
      const auto failures = harness::recorded_failures();
      part(chosen, score);
      if (harness::recorded_failures() != failures)
        throw std::runtime_error{"a check failed during the part or after it"};
    } catch (const std::exception& error) {
      print_progress(fmt::format("{}: {}", name, error.what()));
      score.fail(fmt::format("The part `{}`", name));
    }
  };
  attempt("endurance", run_endurance);
  attempt("scale", run_scale);
  if (chosen.with_key)
    attempt("key-rate", run_key_rate);

  auto setting = bench::describe_processors() + '.';
  if (!chosen.daemon_flags.empty())
    setting += fmt::format(" Daemons ran with `{}`.", fmt::join(chosen.daemon_flags, " "));
  print_section("Targets", setting, score.rows());
  return score.exit_status();
}

} // namespace
} // namespace rdsd::soak

int main(int argc, char** argv) {
  using namespace rdsd::soak;
  try {
    const auto chosen = parse_plan(argc, argv);
    return chosen ? carry_out(*chosen) : 0;
  } catch (const std::exception& error) {
    print_progress(error.what());
    return dynamic_cast<const usage_error*>(&error) != nullptr ? 2 : 1;
  }
}
