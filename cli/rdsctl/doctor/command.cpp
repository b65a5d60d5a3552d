#include "api/control/admin.hpp"
#include "cli/common/command_line.hpp"
#include "cli/common/deadline.hpp"
#include "cli/common/io.hpp"
#include "cli/common/terminal.hpp"
#include "cli/common/watchdog.hpp"
#include "cli/rdsctl/commands.hpp"
#include "cli/rdsctl/doctor/host_facts.hpp"
#include "cli/rdsctl/doctor/judge.hpp"
#include "cli/rdsctl/doctor/reach.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <poll.h>

#include <algorithm>

namespace rdsd::cli {
namespace {

using doctor::severity;

constexpr std::string_view doctor_help = R"(Usage: rdsctl doctor [OPTION]... [HOST]...

Checks the daemon, versions, limits, devices, keys, peers and backlogs, and says
what to do about each finding. It pings each HOST, or without a daemon connects
to its TCP port. It changes no setting, and starts no daemon.

      --timeout SECONDS   the longest wait for the daemon, and then for all
                          hosts together (default: 5; 0 waits for ever)
      --json              print one JSON document instead

Exit status: 0 if all is well, 1 with a problem, 2 for wrong usage, and 3 with
warnings but no problem.

Example:
  rdsctl doctor 192.0.2.2 192.0.2.3
)";

/// What the daemon's own calls may take, beyond the wait for the hosts.
constexpr std::chrono::seconds time_for_calls{30};

void examine_daemon(doctor::facts& known, std::chrono::milliseconds patience) {
  const auto fail = [&known](doctor::presence how, std::string why) {
    known.daemon = how;
    known.daemon_error = std::move(why);
  };
  const auto asked = control::ask_for_brief_status();
  if (!asked && asked.error().code != ENETDOWN)
    return fail(doctor::presence::refuses, asked.error().text);
  if (!asked) {
    known.limits = doctor::read_limits("/proc/self");
    return fail(control::find_kept_path() ? doctor::presence::away : doctor::presence::absent,
                asked.error().text);
  }
  const auto process = control::peer_of(asked->fd());
  if (process.pid > 0)
    known.limits = doctor::read_limits(fmt::format("/proc/{}", process.pid));
  const deadline end{patience};
  if (pollfd answer{asked->fd(), POLLIN, 0}; poll(&answer, 1, end.remaining().milliseconds()) <= 0)
    return fail(doctor::presence::silent,
                fmt::format("the rdsd at {}, process {}, did not answer within {} s", asked->path(),
                            process.pid, end.length_seconds()));
  const auto text = control::take_status(*asked);
  if (!text)
    return fail(doctor::presence::refuses, text.error().text);
  known.daemon = doctor::presence::answers;
  known.node = read_node_view(*text);
  if (known.node->key_file.starts_with('/'))
    known.key_file = doctor::read_key_file_facts(known.node->key_file, process.uid);
}

doctor::facts gather_facts(const std::vector<doctor::named_host>& hosts,
                           std::chrono::milliseconds patience) {
  doctor::facts known{.tool_version = RDSD_VERSION, .host = doctor::read_host("/")};
  examine_daemon(known, patience);
  known.host.is_port_taken =
      known.has_no_daemon() && doctor::has_tcp_listener("/", doctor::rds_tcp_port);
  const watchdog guard{patience.count() == 0 ? patience : patience + time_for_calls};
  known.attempts =
      known.node ? doctor::ping_hosts(hosts, patience) : doctor::connect_to_hosts(hosts, patience);
  // The hosts that have answered are peers now, with releases and links to look at.
  if (known.node && std::ranges::any_of(known.attempts, [](const doctor::host_attempt& each) {
        return each.round_trip.has_value();
      }))
    examine_daemon(known, patience);
  return known;
}

std::uint64_t count_at(const doctor::findings& found, severity level) {
  return static_cast<std::uint64_t>(std::ranges::count(found, level, &doctor::finding::level));
}

std::string findings_as_text(const doctor::findings& found) {
  std::string text;
  for (const auto& [check, level, what, advice] : found) {
    text += fmt::format("{:<7}  {:<8}  {}\n", to_string(level), check.substr(0, check.find('.')),
                        escaped(what));
    if (!advice.empty())
      text += fmt::format("{:19}-> {}\n", "", escaped(advice));
  }
  return text + fmt::format("\n{}, {}, {}\n",
                            count_text(count_at(found, severity::problem), "problem"),
                            count_text(count_at(found, severity::warning), "warning"),
                            count_text(count_at(found, severity::note), "note"));
}

std::string findings_as_json(const doctor::findings& found) {
  using document = nlohmann::ordered_json;
  auto list = document::array();
  auto worst = severity::ok;
  for (const auto& [check, level, what, advice] : found) {
    worst = std::max(worst, level);
    list.push_back({{"check", check},
                    {"level", to_string(level)},
                    {"finding", what},
                    {"advice", advice.empty() ? document{} : document(advice)}});
  }
  constexpr bool ascii_only = true;
  return document{{"level", to_string(worst)}, {"findings", list}}.dump(
             2, ' ', ascii_only, document::error_handler_t::replace) +
         '\n';
}

} // namespace

int doctor_command(const std::vector<std::string>& arguments) {
  const command_line given{arguments, {doctor_help, {"json"}, {"timeout"}}};
  const auto patience = given.seconds("timeout").value_or(std::chrono::seconds{5});
  const auto found = doctor::judge(gather_facts(doctor::resolve_hosts(given.operands()), patience));
  print(given.has("json") ? findings_as_json(found) : findings_as_text(found));
  return doctor::exit_status_for(found);
}

} // namespace rdsd::cli
