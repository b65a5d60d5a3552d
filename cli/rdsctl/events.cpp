#include "actors/events/event_json.hpp"
#include "cli/common/io.hpp"
#include "cli/common/terminal.hpp"
#include "cli/rdsctl/commands.hpp"
#include "cli/rdsctl/event_source.hpp"

#include <fmt/core.h>

#include <strings.h>

#include <algorithm>

namespace rdsd::cli {
namespace {

constexpr std::string_view events_help = R"(Usage: rdsctl events [OPTION]...

Shows the node's recent events, oldest first: changes of peers, links and
settings, violations, shortages and congestion. Root and the daemon's user see
all; others do not see violations by peers, or other users' sockets.

  -f, --follow           go on with each new one, also across restarts of the
                         daemon and broken links
      --new              with --follow, leave out what has happened before
      --priority LEAST   fatal, urgent, security, change or info (the default)
      --json             one JSON object on each line
      --node HOST        those of the node at HOST, and with it:
      --key-file FILE    its management key (default: RDSD_MANAGEMENT_KEY_FILE)
      --from ADDR        ask from here (default: the node's best address)
      --timeout SECONDS  the longest wait for an answer (default: 5)

Example:
  rdsctl events --follow --new --priority security --json
)";

/// Twice what a node keeps, so that a flood cannot hold the listing up for ever.
constexpr std::size_t most_events_listed = 10'240;

event_priority least_priority(const command_line& given) {
  const auto name = given.text("priority").value_or("info");
  for (std::size_t i = 0; i < priority_count; ++i)
    if (const auto each = static_cast<event_priority>(i);
        strcasecmp(name.c_str(), std::string{to_string(each)}.c_str()) == 0)
      return each;
  throw usage_error{
      fmt::format("--priority: '{}' is none of fatal, urgent, security, change and info", name)};
}

std::string event_line(const node_event& event) {
  auto line = fmt::format("{} {:>16} {:<8} {}", utc_text(event.time),
                          event.id == 0 ? "-" : std::to_string(event.id), to_string(event.priority),
                          traits_of(event.kind).name);
  const auto add = [&line](std::string_view name, std::string_view value) {
    if (!value.empty())
      line += fmt::format(" {}={}", name, value);
  };
  add("local", place_text(event.local));
  add("remote", place_text(event.remote));
  add("transport", to_string(event.transport));
  add("uid", event.user ? std::to_string(*event.user) : "");
  add("pid", event.pid != 0 ? std::to_string(event.pid) : "");
  add("partition", event.partition ? std::to_string(*event.partition) : "");
  add("count", event.count > 1 ? std::to_string(event.count) : "");
  add("duration",
      event.duration.count() != 0
          ? span_text(std::min<std::chrono::microseconds>(event.duration, std::chrono::days{9999}))
          : "");
  return fmt::format("{}: {}", line, event.text);
}

} // namespace

int events_command(const std::vector<std::string>& arguments) {
  const command_line given{arguments,
                           {events_help,
                            {"follow,f", "new", "json"},
                            {"priority", "node", "key-file", "from", "timeout"}}};
  given.limit_operands(0);
  const bool follows = given.has("follow");
  if (given.has("new") && !follows)
    throw usage_error{"--new needs --follow"};
  for (const char* each : {"key-file", "from", "timeout"})
    if (given.has(each) && !given.has("node"))
      throw usage_error{fmt::format("--{} needs --node", each)};
  const auto show = [is_json = given.has("json")](const node_event& event) {
    print((is_json ? json_of(event).dump() : event_line(event)) + '\n');
  };

  const auto source = open_event_source(
      given,
      {.least = least_priority(given), .wants_history = !given.has("new"), .is_last = !follows});
  std::vector<node_event> past;
  while (!source->has_caught_up() && past.size() < most_events_listed) {
    auto next = source->next();
    if (next && next->kind == node_event_kind::contact_lost && !follows)
      throw_failure({ENETDOWN, next->text});
    if (next)
      past.push_back(std::move(*next));
  }
  std::ranges::stable_sort(past, {}, &node_event::id);
  std::ranges::for_each(past, show);
  if (!follows)
    return 0;
  notice("following");
  for (;;)
    if (const auto next = source->next())
      show(*next);
}

} // namespace rdsd::cli
