#include "api/control/admin.hpp"
#include "cli/common/command_line.hpp"
#include "cli/common/deadline.hpp"
#include "cli/common/io.hpp"
#include "cli/common/terminal.hpp"
#include "cli/rdsctl/commands.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <future>
#include <thread>

namespace rdsd::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view shutdown_help = R"(Usage: rdsctl shutdown [--timeout SECONDS]

Waits until no datagram is unacknowledged, ends the daemon and its keepers, and
says how many datagrams were left. All sockets hang up. To restart or upgrade
the daemon and keep them, send it SIGTERM instead.

      --timeout SECONDS   the longest wait (default: 5; 0 waits for ever)

Example:
  rdsctl shutdown --timeout 30
)";

/// A daemon gets this long for its last answer, even if the time is up.
constexpr auto answer_grace = 2s;

/// Empty if the daemon is away, or does not answer in time.
std::optional<std::uint64_t> count_unacknowledged(const deadline& patience) {
  std::packaged_task ask{control::fetch_status};
  auto answer = ask.get_future();
  std::thread{std::move(ask)}.detach();
  while (answer.wait_for(answer_grace) == std::future_status::timeout)
    if (patience.has_passed())
      return std::nullopt;
  const auto text = answer.get();
  if (!text)
    return std::nullopt;
  const auto status = nlohmann::json::parse(*text);
  std::uint64_t count = 0;
  for (const auto& socket : status.at("sockets"))
    count += socket.at("unacknowledged_datagrams").get<std::uint64_t>();
  return count;
}

} // namespace

int shutdown_command(const std::vector<std::string>& arguments) {
  const command_line given{arguments, {shutdown_help, {}, {"timeout"}}};
  given.limit_operands(0);
  const deadline patience{given.seconds("timeout").value_or(5s)};
  auto left = count_unacknowledged(patience);
  while (left > 0U && !patience.has_passed()) {
    std::this_thread::sleep_for(20ms);
    left = count_unacknowledged(patience);
  }
  if (const auto ended = control::shut_down(); !ended)
    throw_failure(ended.error());
  print(left ? fmt::format("shut down with {} unacknowledged\n", count_text(*left, "datagram"))
             : "shut down; no daemon answered, so what was unacknowledged is unknown\n");
  return 0;
}

} // namespace rdsd::cli
