// Help, and wrong command lines. No daemon is needed for either.
#include "integration/tools/support.hpp"

namespace rdsd::harness {
namespace {

finished_process run_without_daemon(const words& command) {
  const scratch_folder folder;
  return run(built(command), {.environment = {{"RDSD_SOCKET", folder.path() / "none"}}});
}

TEST(usage, every_help_has_an_example) {
  for (words command : std::vector<words>{{"rds-send"},
                                          {"rds-recv"},
                                          {"rdsctl"},
                                          {"rdsctl", "status"},
                                          {"rdsctl", "top"},
                                          {"rdsctl", "doctor"},
                                          {"rdsctl", "ping"},
                                          {"rdsctl", "bench"},
                                          {"rdsctl", "resolve"},
                                          {"rdsctl", "services"},
                                          {"rdsctl", "link"},
                                          {"rdsctl", "get"},
                                          {"rdsctl", "set"},
                                          {"rdsctl", "clear"},
                                          {"rdsctl", "reload"},
                                          {"rdsctl", "reset"},
                                          {"rdsctl", "shutdown"},
                                          {"rdsd"}}) {
    command.emplace_back("--help");
    const auto ended = run_without_daemon(command);
    EXPECT_EQ(ended.status, 0);
    EXPECT_THAT(ended.output, AllOf(HasSubstr(command.front()), HasSubstr("Example")));
    command.back() = "--version";
    EXPECT_THAT(run_without_daemon(command).output,
                testing::MatchesRegex(command.front() + " [0-9]+\\.[0-9]+\\.[0-9]+\n"));
  }
}

TEST(usage, a_wrong_command_line_gets_one_line_and_status_2) {
  const std::string to = "127.0.0.1:4000";
  const std::vector<std::pair<words, std::string>> cases{
      {{"rds-send"}, "HOST:PORT is missing"},
      {{"rds-send", "--bogus", to}, "--bogus"},
      {{"rds-send", "--time", "1", to}, "--time"},
      {{"rds-send", to, "--timeout"}, "--timeout"},
      {{"rds-send", "--timeout", "soon", to}, "not 'soon'"},
      {{"rds-send", "--timeout=-1", to}, "not '-1'"},
      {{"rds-send", "--timeout", "nan", to}, "not 'nan'"},
      {{"rds-send", "--timeout", "1", "--timeout", "2", to}, "twice"},
      {{"rds-send", "127.0.0.1"}, "lacks a port"},
      {{"rds-send", ":4000"}, "lacks a host"},
      {{"rds-send", "127.0.0.1:65536"}, "'65536' is not a port"},
      {{"rds-send", "127.0.0.1:0"}, "rdsctl ping"},
      {{"rds-send", "127.0.0.256:1"}, "not an IPv4 or IPv6 address"},
      {{"rds-send", "127.1:4000"}, "not an IPv4 or IPv6 address"},
      {{"rds-send", "::1:4000"}, "[ADDR]:PORT"},
      {{"rds-send", "--from", "127.0.0.1:x", to}, "'x' is not a port"},
      {{"rds-send", "-0", "--length-prefixed", to}, "exclude each other"},
      {{"rds-send", "--file", "-", to, "message"}, "MESSAGE excludes"},
      {{"rds-send", "two\nlines\033[2J"}, "two\\nlines\\x1b[2J"},
      {{"rds-recv"}, "ADDR:PORT is missing"},
      {{"rds-recv", to, "extra"}, "unexpected argument 'extra'"},
      {{"rds-recv", "--count", "0", to}, "not '0'"},
      {{"rds-recv", "--count", "99999999999999999999", to}, "whole number"},
      {{"rds-recv", "--count", "1", "--file", "-", to}, "exclude each other"},
      {{"rdsctl"}, "command"},
      {{"rdsctl", "stats"}, "no command 'stats'"},
      {{"rdsctl", "status", "--yaml"}, "--yaml"},
      {{"rdsctl", "shutdown", "--timeout", "soon"}, "not 'soon'"},
      {{"rdsctl", "shutdown", "now"}, "unexpected argument"},
      {{"rdsctl", "bench", "--size", "15"}, "not '15'"},
      {{"rdsctl", "bench", "--size", "64,1025K"}, "not '1025K'"},
      {{"rdsctl", "bench", "--size", "64,,1K"}, "not ''"},
      {{"rdsctl", "bench", "--size", "1G"}, "not '1G'"},
      {{"rdsctl", "bench", "--seconds", "0"}, "more than 0"},
      {{"rdsctl", "bench", "--serve", "--json"}, "exclude each other"},
      {{"rdsctl", "top", "--interval", "0"}, "at least 0.05"},
      {{"rdsctl", "doctor", to}, "has a port"},
      {{"rdsctl", "link"}, "the action"},
      {{"rdsctl", "link", "drain"}, "TARGET is missing"},
      {{"rdsctl", "ping"}, "HOST is missing"},
      {{"rdsctl", "ping", to}, "has a port"},
      {{"rdsctl", "reset", "127.0.0.1", "127.0.0.2"}, "unexpected argument"}};
  for (const auto& [command, complaint] : cases) {
    const auto ended = run_without_daemon(command);
    EXPECT_EQ(ended.status, 2) << complaint;
    EXPECT_EQ(ended.output, "");
    EXPECT_THAT(ended.errors, AllOf(IsOneLine(), HasSubstr(complaint)));
  }
}

TEST(usage, a_name_that_does_not_resolve_is_a_failure) {
  // With its empty label, the resolver rejects it without asking any server.
  const auto ended = run_without_daemon({"rds-send", "a..invalid:4000", "x"});
  EXPECT_EQ(ended.status, 1);
  EXPECT_THAT(ended.errors, AllOf(IsOneLine(), HasSubstr("cannot resolve 'a..invalid'")));
}

TEST(usage, a_chosen_daemon_that_is_missing_is_named_and_not_replaced) {
  for (const auto& command : std::vector<words>{{"rds-send", "127.0.0.1:4000", "x"},
                                                {"rds-recv", "127.0.0.1:4000"},
                                                {"rdsctl", "status"},
                                                {"rdsctl", "top"},
                                                {"rdsctl", "ping", "127.0.0.1"},
                                                {"rdsctl", "bench"},
                                                {"rdsctl", "reload"},
                                                {"rdsctl", "reset"},
                                                {"rdsctl", "shutdown"}}) {
    const auto ended = run_without_daemon(command);
    EXPECT_EQ(ended.status, 1);
    EXPECT_THAT(ended.errors, AllOf(IsOneLine(), HasSubstr("/none")));
  }
}

} // namespace
} // namespace rdsd::harness
