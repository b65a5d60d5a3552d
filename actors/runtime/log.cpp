#include "actors/runtime/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <chrono>

namespace rdsd::log {
namespace {

constexpr unsigned lines_per_second = 200;

/// Never destroyed, since an embedded node may run while its program exits.
spdlog::logger& logger() {
  static auto* const instance = [] {
    auto* made = new spdlog::logger{"rdsd", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
    made->set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
    return made;
  }();
  return *instance;
}

spdlog::level::level_enum translated(level severity) {
  using namespace spdlog::level;
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, warn, err, off};
  return levels.at(static_cast<std::size_t>(severity));
}

/// Counts per thread, so that loops share nothing for it.
bool within_rate() {
  using clock = std::chrono::steady_clock;
  thread_local clock::time_point second_began;
  thread_local unsigned lines = 0;
  if (const auto now = clock::now(); now - second_began >= std::chrono::seconds{1}) {
    if (lines > lines_per_second)
      logger().warn("{} log lines were left out", lines - lines_per_second);
    second_began = now;
    lines = 0;
  }
  return ++lines <= lines_per_second;
}

} // namespace

void set_level(level least) {
  logger().set_level(translated(least));
}

std::string as_one_line(std::string_view text) {
  std::string line;
  for (const char each : text) {
    if (const auto code = static_cast<unsigned char>(each); code < 0x20 || code == 0x7f)
      line += fmt::format("\\x{:02x}", code);
    else
      line += each;
  }
  return line;
}

void write(level severity, std::string_view text) {
  if (logger().should_log(translated(severity)) && within_rate())
    logger().log(translated(severity), std::string_view{as_one_line(text)});
}

} // namespace rdsd::log
