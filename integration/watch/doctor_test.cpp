// rdsctl doctor beside real daemons. What it says of this machine's devices and limits may vary.
#include "integration/harness/key_file.hpp"
#include "integration/harness/programs.hpp"
#include "integration/harness/traffic.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

namespace rdsd::harness {
namespace {

using testing::ContainsRegex;

/// One line for each finding. The exit status must be that of the worst.
std::string consult(const node& home, words arguments = {}) {
  arguments.insert(arguments.begin(), {"rdsctl", "doctor", "--json"});
  const auto ended = run_on(home, arguments);
  const auto report = nlohmann::json::parse(ended.output);
  const std::map<std::string, int> statuses{{"ok", 0}, {"note", 0}, {"warning", 3}, {"problem", 1}};
  EXPECT_EQ(ended.status, statuses.at(report.at("level")));
  std::string text;
  for (const auto& each : report.at("findings")) {
    for (const char* field : {"level", "check", "finding", "advice"})
      if (each.at(field).is_string())
        text.append(each.at(field).get<std::string>()).append(" ");
    text += '\n';
  }
  return text;
}

auto has_line(const std::string& start, const std::string& part = "") {
  return ContainsRegex("(^|\n)" + start + "[^\n]*" + part);
}

TEST(doctor, pings_hosts_and_then_knows_them_as_peers) {
  const node a;
  const node b;
  const auto far = to_string(b.address());
  EXPECT_THAT(consult(a, {"--timeout", "0", far, to_string(a.address())}),
              testing::AllOf(has_line("ok daemon.running"), has_line("ok versions.daemon"),
                             has_line("ok versions.peers 1 peer"),
                             has_line("ok reach.host " + far, "answered a ping"),
                             has_line("ok reach.host " + to_string(a.address()))));
  EXPECT_THAT(consult(a), testing::AllOf(has_line("ok versions.peers 1 peer"),
                                         has_line("ok reach.peer 1 peer")));
  EXPECT_THAT(run_on(a, {"rdsctl", "doctor"}).output,
              ContainsRegex("^ok +daemon +rdsd answers at .*\n\n[0-9]+ problems?, "));
}

TEST(doctor, says_why_a_peer_or_host_cannot_be_reached) {
  const key_file ours{{1}};
  const key_file theirs{{2}};
  const node a{{.flags = ours.flags()}};
  const node stranger{{.flags = theirs.flags()}};
  const auto dead = fresh_loopback_address();
  const client sender{a};
  sender.send(stranger.at(1), "waits");
  sender.send({dead, 1}, "waits");
  wait_for("both dials to fail", [&] {
    return std::ranges::count(a.column("peers", "last_error"), "") == 0 &&
           a.column("peers", "last_error").size() == 2;
  });
  // With its empty label, the resolver rejects the name without asking any server.
  EXPECT_THAT(consult(a, {"--timeout", "2", to_string(dead), "a..invalid"}),
              testing::AllOf(
                  has_line("problem reach.peer " + to_string(stranger.address()), "same key file"),
                  has_line("problem reach.host " + to_string(dead), "Start rdsd there"),
                  has_line("problem reach.host a..invalid", "DNS"), has_line("ok keys.required")));
  EXPECT_EQ(run_on(a, {"rdsctl", "ping", "--timeout", "1", to_string(dead)}).status, 1);
  EXPECT_EQ(a.status().at("discards").at("refused_cancelled"), 2) << "neither ping counts as lost";
}

TEST(doctor, does_not_wait_for_a_host_that_the_node_will_not_talk_to) {
  const node a{{.flags = {"--allow-peer", to_string(fresh_loopback_address())}}};
  EXPECT_THAT(consult(a, {"--timeout", "0", to_string(fresh_loopback_address())}),
              has_line("problem reach.host", "--allow-peer"));
}

TEST(doctor, finds_low_limits_a_spoilt_key_file_and_a_slow_reader) {
  const key_file key;
  const node a{{.flags = key.flags({"--user-sockets", "2"}), .descriptor_limit = 256}};
  std::filesystem::permissions(key.path(), std::filesystem::perms::others_read,
                               std::filesystem::perm_options::add);
  numbered_client sender{a};
  const client reader{a, 4000};
  reader.set_option(SOL_SOCKET, SO_RCVBUF, 4096);
  sender.congest(a.at(4000));
  EXPECT_THAT(
      consult(a),
      testing::AllOf(has_line("warning limits.descriptors", "may open 256 descriptors, and"),
                     has_line("problem limits.users", "sockets: 2 of 2"),
                     has_line("warning keys.file", "0604"),
                     has_line("warning backlog.unread", std::to_string(::getpid()))));
}

TEST(doctor, works_while_the_daemon_is_frozen_away_or_absent) {
  node a;
  const node b;
  const client kept{a};
  a.process().pause();
  EXPECT_THAT(consult(a, {"--timeout", "0.1"}),
              has_line("problem daemon.running", "did not answer"));
  a.kill();
  EXPECT_THAT(consult(a), has_line("problem daemon.running", "is away"));
  a.lose_state();
  EXPECT_THAT(consult(a, {"--timeout", "0", to_string(b.address()), to_string(a.address())}),
              testing::AllOf(has_line("problem daemon.running", "Start rdsd, or"),
                             has_line("[a-z]+ limits.descriptors a daemon started from here"),
                             has_line("[a-z]+ devices.modules"),
                             has_line("note reach.host " + to_string(b.address()), "accepts"),
                             has_line("problem reach.host " + to_string(a.address()), "refused")));
}

} // namespace
} // namespace rdsd::harness
