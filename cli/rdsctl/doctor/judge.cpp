// The daemon itself, versions and backlogs, and the whole of the verdict.
#include "cli/rdsctl/doctor/judge.hpp"

#include "cli/common/terminal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

namespace rdsd::cli::doctor {
namespace {

constexpr std::size_t most_alike = 10;
constexpr std::chrono::seconds stuck_after{5};

std::string_view advice_for(presence daemon) {
  switch (daemon) {
  case presence::away:
    return "Start rdsd again, as the same user and with the same --socket, and nothing is lost. "
           "`rdsctl shutdown` drops the sockets instead.";
  case presence::silent:
    return "See whether its process is stopped or starved of CPU. If it is hung, kill it with "
           "SIGKILL and start it again: its sockets outlive it.";
  case presence::refuses:
    return "Run rdsctl of the daemon's release, as the daemon's user or as root.";
  default:
    return "Start rdsd, or set RDSD_SOCKET to the --socket of the one that runs.";
  }
}

void judge_daemon(const facts& known, findings& found) {
  if (!known.node) {
    found.push_back({"daemon.running", severity::problem, known.daemon_error,
                     std::string{advice_for(known.daemon)}});
    return;
  }
  const auto& node = *known.node;
  found.push_back({"daemon.running", severity::ok,
                   fmt::format("rdsd answers at {}, as process {}", node.socket, node.pid)});
  if (!node.reload_error.empty())
    found.push_back({"daemon.reload", severity::warning,
                     "the latest reload was refused: " + node.reload_error,
                     "The daemon has its earlier settings. Mend that, and run `rdsctl reload`."});
  note_counter(node, "actor_failures", "faults inside the daemon",
               "Each cost a link or a client. Report them, with the daemon's log.", found);
  note_counter(node, "corrupt_channels", "sockets dropped for invalid shared memory",
               "The daemon's log names the processes. Look for stray writes in them.", found);
  note_counter(node, "malformed_frames", "protocol violations by peers",
               "The daemon's log names the addresses. Keep strangers out with --allow-peer.",
               found);
}

void judge_versions(const facts& known, findings& found) {
  if (!known.node)
    return;
  const auto& node = *known.node;
  if (node.version == known.tool_version)
    found.push_back({"versions.daemon", severity::ok, "rdsctl and rdsd are both " + node.version});
  else
    found.push_back(
        {"versions.daemon", severity::warning,
         fmt::format("rdsctl is {}, and rdsd is {}", known.tool_version, node.version),
         "After an upgrade, restart the daemon: no datagram is lost. Otherwise use its rdsctl."});
  std::map<std::string, std::vector<std::string>> by_version;
  for (const auto& peer : node.peers)
    if (peer.state == "up" && !peer.version.empty()) // A kernel has none.
      by_version[peer.version].push_back(peer.name());
  for (const auto& [version, peers] : by_version) {
    const auto text = fmt::format("{} with {}", count_text(peers.size(), "peer"), version);
    if (version == node.version)
      found.push_back({"versions.peers", severity::ok, text});
    else
      found.push_back(
          {"versions.peers", severity::warning,
           fmt::format("{}, such as {}; this node has {}", text, peers.front(), node.version),
           "They work together. Finish the upgrade, one node after another."});
  }
}

std::string advice_for(const socket_view& sender) {
  if (sender.flow_state == "congested")
    return "The receiver is not reading. Run `rdsctl doctor` on its node to find the process.";
  if (sender.flow_state == "down")
    return "Its peer cannot be reached. The datagrams go once it can.";
  return "Watch the peer in `rdsctl top`: its daemon may be frozen, its link too slow, or "
         "the socket's class at its rate.";
}

void judge_backlogs(const node_view& node, findings& found) {
  const auto before = found.size();
  for (const auto& socket : node.sockets) {
    const auto& backlog = socket.backlog;
    if (socket.congested)
      found.push_back({"backlog.unread", severity::warning,
                       fmt::format("{} of process {} holds its senders back, with {} unread",
                                   socket.name, socket.pid, size_text(backlog.unread_bytes)),
                       "If that lasts, find out why the process does not read. For bursts, have it "
                       "raise SO_RCVBUF."});
    if (backlog.oldest >= stuck_after)
      found.push_back({"backlog.unacknowledged", severity::warning,
                       fmt::format("{} of process {} has waited {} for {}", socket.name, socket.pid,
                                   span_text(backlog.oldest), socket.waits_for),
                       advice_for(socket)});
  }
  if (found.size() == before)
    found.push_back({"backlog.unacknowledged", severity::ok, "no socket is held up"});
}

findings shortened(const findings& all) {
  std::map<std::pair<std::string, severity>, std::size_t> totals;
  for (const auto& each : all)
    ++totals[{each.check, each.level}];
  findings listed;
  std::map<std::pair<std::string, severity>, std::size_t> seen;
  for (const auto& each : all) {
    const auto place = ++seen[{each.check, each.level}];
    // The user has asked for each of the hosts.
    if (place <= most_alike || each.check == "reach.host")
      listed.push_back(each);
    else if (place == most_alike + 1)
      listed.push_back({each.check, each.level,
                        fmt::format("and {} more", totals[{each.check, each.level}] - most_alike),
                        each.level == severity::ok ? "" : "`rdsctl status` lists them all."});
  }
  return listed;
}

} // namespace

std::string_view to_string(severity level) {
  constexpr std::array names{"ok", "note", "warning", "problem"};
  return names.at(static_cast<std::size_t>(level));
}

void note_counter(const node_view& node, std::string_view counter, std::string_view what,
                  std::string advice, findings& found) {
  if (const auto count = amount_of(node.counters, counter); count != 0)
    found.push_back(
        {fmt::format("counters.{}", counter), severity::note,
         fmt::format("{} since the daemon started or the count was cleared: {}", what, count),
         std::move(advice)});
}

findings judge(const facts& known) {
  findings found;
  judge_daemon(known, found);
  judge_versions(known, found);
  judge_limits(known, found);
  judge_devices(known, found);
  judge_keys(known, found);
  judge_reach(known, found);
  if (known.node)
    judge_backlogs(*known.node, found);
  return shortened(found);
}

int exit_status_for(const findings& found) {
  if (std::ranges::count(found, severity::problem, &finding::level) != 0)
    return 1;
  return std::ranges::count(found, severity::warning, &finding::level) != 0 ? 3 : 0;
}

} // namespace rdsd::cli::doctor
