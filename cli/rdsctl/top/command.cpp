#include "cli/common/command_line.hpp"
#include "cli/common/io.hpp"
#include "cli/rdsctl/commands.hpp"
#include "cli/rdsctl/top/sampler.hpp"
#include "cli/rdsctl/top/screen.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <ctime>

namespace rdsd::cli {
namespace {

constexpr std::string_view top_help = R"(Usage: rdsctl top [--interval SECONDS] [--count N]

Shows the node's peers, links and busy sockets with their rates and backlogs,
and the worst first. On a terminal it redraws the window until q is pressed.
Otherwise it prints one frame after another, with all rows and columns. It
needs a daemon to begin with, and waits for one that restarts.

      --interval SECONDS  between frames, at least 0.05 (default: 1)
      --count N           print N frames, even on a terminal, and exit; with
                          status 1 if the daemon gave no answer for the last

Example:
  rdsctl top --interval 10 >> rdsd-top.log
)";

constexpr std::chrono::milliseconds shortest_interval{50};

top::frame stamped(top::frame content, const char* time_format) {
  const auto now = std::time(nullptr);
  std::tm local{};
  std::array<char, 32> text{};
  localtime_r(&now, &local);
  const auto size = std::strftime(text.data(), text.size(), time_format, &local);
  content.summary.front().text.insert(0, text.data(), size);
  return content;
}

bool can_redraw() {
  const char* kind = std::getenv("TERM");
  return isatty(STDOUT_FILENO) != 0 && kind != nullptr && *kind != '\0' &&
         std::string_view{kind} != "dumb";
}

int show_live(top::sampler& daemon) {
  top::screen terminal;
  auto shown = stamped(daemon.current(), "%T  ");
  for (auto wish = top::screen::wish::redraw; wish != top::screen::wish::quit;
       wish = terminal.wait(daemon.fd(), daemon.wait_ms())) {
    const bool is_new = daemon.advance();
    if (is_new)
      shown = stamped(daemon.current(), "%T  ");
    if (is_new || wish == top::screen::wish::redraw)
      terminal.draw(shown);
  }
  return 0;
}

int print_frames(top::sampler& daemon, std::uint64_t count) {
  for (std::uint64_t printed = 0; printed < count;) {
    pollfd answer{daemon.fd(), POLLIN, 0};
    poll(&answer, 1, daemon.wait_ms());
    if (!daemon.advance() || daemon.is_first()) // Rates need a second sample.
      continue;
    std::string text = printed++ == 0 ? "" : "\n";
    for (const auto& line : top::fit(stamped(daemon.current(), "%F %T  ")))
      text.append(line.text).append("\n");
    print(text);
  }
  return daemon.has_answer() ? 0 : 1;
}

} // namespace

int top_command(const std::vector<std::string>& arguments) {
  const command_line given{arguments, {top_help, {}, {"interval", "count"}}};
  given.limit_operands(0);
  const auto interval = given.seconds("interval").value_or(std::chrono::seconds{1});
  if (interval < shortest_interval)
    throw usage_error{"--interval must be at least 0.05"};
  const auto count = given.count("count");
  top::sampler daemon{interval};
  return !count && can_redraw() ? show_live(daemon)
                                : print_frames(daemon, count.value_or(UINT64_MAX));
}

} // namespace rdsd::cli
