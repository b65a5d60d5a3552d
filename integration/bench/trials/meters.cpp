#include "integration/bench/trials/meters.hpp"

#include "integration/harness/child_process.hpp"
#include "integration/harness/verdict.hpp"

#include <fmt/core.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include <array>
#include <cstring>
#include <fstream>
#include <thread>

namespace rdsd::bench {
namespace {

using harness::checked;

constexpr const char* counter_library = "librdsd-bench-allocations.so";

/// Empty on failure.
unique_fd count_calls_of(pid_t thread) {
  perf_event_attr wanted{.type = PERF_TYPE_TRACEPOINT, .size = sizeof wanted};
  wanted.inherit = 1;
  if (!(std::ifstream{"/sys/kernel/tracing/events/raw_syscalls/sys_enter/id"} >> wanted.config))
    return {};
  return unique_fd{static_cast<int>(
      ::syscall(SYS_perf_event_open, &wanted, thread, -1, -1, PERF_FLAG_FD_CLOEXEC))};
}

std::string processor_name() {
  std::ifstream facts{"/proc/cpuinfo"};
  for (std::string line; std::getline(facts, line);)
    if (const auto colon = line.find(": "); line.starts_with("model name") && colon < line.size())
      return line.substr(colon + 2);
  return "an unnamed processor";
}

} // namespace

double cpu_seconds(const processes& of) {
  std::chrono::duration<double> sum{};
  for (const pid_t each : of)
    sum += harness::cpu_time(each);
  return sum.count();
}

double stolen_seconds() {
  std::ifstream totals{"/proc/stat"};
  std::string label;
  std::array<double, 8> ticks{}; // The eighth is steal time.
  totals >> label;
  for (auto& each : ticks)
    totals >> each;
  return ticks.back() / static_cast<double>(::sysconf(_SC_CLK_TCK));
}

std::string describe_processors() {
  return fmt::format("{} CPUs of {}", std::thread::hardware_concurrency(), processor_name());
}

bool system_call_meter::is_available() {
  // Turning the tracepoint on and off takes the kernel a while, so this is asked once.
  static const bool available{count_calls_of(::getpid())};
  return available;
}

system_call_meter::system_call_meter(const processes& of) {
  for (const pid_t each : of)
    for (const auto& task : std::filesystem::directory_iterator{fmt::format("/proc/{}/task", each)})
      checked(events_.emplace_back(count_calls_of(std::stoi(task.path().filename()))).get(),
              "cannot count system calls");
}

double system_call_meter::count() const {
  std::uint64_t sum = 0;
  for (const auto& each : events_) {
    std::uint64_t calls = 0;
    checked(::read(each.get(), &calls, sizeof calls), "cannot count system calls");
    sum += calls;
  }
  return static_cast<double>(sum);
}

bool allocation_meter::is_available() {
  return std::filesystem::exists(harness::program_path(counter_library));
}

allocation_meter::allocation_meter() {
  // LD_PRELOAD cannot name a path with a space in it, which the build folder's may have.
  std::filesystem::create_symlink(harness::program_path(counter_library),
                                  folder_.path() / counter_library);
}

harness::environment_changes allocation_meter::environment() const {
  return {{"LD_PRELOAD", folder_.path() / counter_library},
          {"RDSD_BENCH_ALLOCATIONS", folder_.path()}};
}

double allocation_meter::count(const processes& of) const {
  std::uint64_t sum = 0;
  for (const pid_t each : of) {
    std::uint64_t allocations = 0;
    harness::read_file(folder_.path() / std::to_string(each))
        .copy(reinterpret_cast<char*>(&allocations), sizeof allocations);
    // No program of ours gets going without one.
    if (allocations == 0)
      throw std::runtime_error{fmt::format("process {} does not count its allocations", each)};
    sum += allocations;
  }
  return static_cast<double>(sum);
}

void prove_meters() {
  std::optional<allocation_meter> allocations;
  if (allocation_meter::is_available())
    allocations.emplace();
  harness::child_process probe{
      std::vector{harness::program_path("rdsd-bench-probe")},
      {.environment = allocations ? allocations->environment() : harness::environment_changes{}}};
  const processes it{probe.pid()};
  probe.await_pause();
  std::optional<system_call_meter> calls;
  if (system_call_meter::is_available())
    calls.emplace(it);
  const double before = allocations ? allocations->count(it) : 0;
  probe.resume();
  probe.await_pause();

  const auto expect = [](std::string_view what, double counted, double made) {
    if (counted != made)
      throw std::runtime_error{fmt::format("the meter counted {} of {} {}", counted, made, what)};
  };
  if (allocations)
    expect("allocations", allocations->count(it) - before, 7000);
  if (calls)
    expect("system calls", calls->count(), 1001);
}

} // namespace rdsd::bench
