#include "tests/config/support.hpp"

namespace rdsd::config {
namespace {

TEST(config_flags, override_the_file_and_replace_its_lists) {
  EXPECT_EQ(outcome_of("address = 10.0.0.1\naddress = 10.0.0.2\nlisten-port = 7\nthreads = 2",
                       {"--threads", "3", "--address", "10.0.0.3", "--address=10.0.0.4"}),
            "address = 10.0.0.3\naddress = 10.0.0.4\nlisten-port = 7\nthreads = 3\n");
}

TEST(config_flags, can_take_back_whatever_the_file_sets) {
  EXPECT_EQ(outcome_of("busy-poll = on\nallow-peer = ::1\nkey-file = k",
                       {"--no-busy-poll", "--no-allow-peer", "--no-key-file", "--poll-us", "5"}),
            "poll-us = 5\n");
  EXPECT_EQ(outcome_of("busy-poll = off", {"--busy-poll"}), "busy-poll = true\n");
}

TEST(config_flags, do_not_hide_a_wrong_value_in_the_file) {
  EXPECT_THAT(outcome_of("threads = many", {"--threads", "2"}), HasSubstr("rdsd.conf:1: threads"));
}

TEST(config_flags, and_the_file_are_checked_together) {
  EXPECT_TRUE(settings_of("key-optional = yes", {"--key-file", "/k"}));
  EXPECT_TRUE(settings_of("key-file = k")->admission.needs_key);
  EXPECT_FALSE(settings_of("key-file = k", {"--key-optional"})->admission.needs_key);
  EXPECT_EQ(outcome_of("poll-us = 50", {"--busy-poll"}),
            "/etc/rdsd.conf:1: poll-us: it cannot be combined with --busy-poll");
  EXPECT_EQ(outcome_of("key-file = k\nkernel-peer = ::1", {"--require-encryption"}),
            "--require-encryption: --kernel-peer would make links that are not encrypted");
}

TEST(config_flags, that_are_wrong_are_named) {
  const std::vector<std::pair<words, std::string>> cases{
      {{"--threads", "0"}, "--threads: '0' is not a number from 1 to 64"},
      {{"--threads", "1", "--threads", "2"}, "'--threads' cannot be specified more than once"},
      {{"--threads", "1", "--no-threads"}, "--threads: it cannot be combined with --no-threads"},
      {{"--thread", "1"}, "unrecognised option '--thread'"},
      {{"--cpus", "3-1"}, "--cpus: '1' is not a number from 3 to 1023"},
      {{"--socket-mode", "8"}, "--socket-mode: '8' is not an octal mode such as 660"},
      {{"--peer", "::1=[::2]:1", "--peer", "::1=[::3]:1"}, "--peer: ::1 is given twice"},
      {{"--socket", ""}, "--socket: the path is empty"},
      {{"--config", ""}, "--config: the path is empty"},
      {{"stray"}, "unexpected argument 'stray'"}};
  for (const auto& [flags, complaint] : cases)
    EXPECT_THAT(outcome_of("", flags), HasSubstr(complaint));
}

TEST(config_flags, take_relative_paths_from_the_working_folder) {
  const auto here = std::filesystem::current_path();
  EXPECT_EQ(command_line({"--config", "./a.conf"})->file, (here / "a.conf").string());
  EXPECT_EQ(settings_of("", {"--key-file", "k"})->key_file, (here / "k").string());
}

} // namespace
} // namespace rdsd::config
