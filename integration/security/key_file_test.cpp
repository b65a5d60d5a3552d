// Making a key, and what rdsd says of its key file and flags.
#include "integration/security/support.hpp"

#include <sys/stat.h>

namespace rdsd::harness {
namespace {

finished_process start_in_vain(words flags) {
  const scratch_folder folder;
  flags.insert(flags.begin(), {program_path("rdsd"), "--socket", folder.path() / "rdsd.sock",
                               "--address", to_string(fresh_loopback_address())});
  return run(flags);
}

void expect_refused(const std::string& path, const std::string& cause) {
  const auto ended = start_in_vain({"--key-file", path});
  EXPECT_EQ(ended.status, 1);
  EXPECT_THAT(ended.errors, testing::StartsWith("rdsd: cannot use the key file " + path + ": "));
  EXPECT_THAT(ended.errors, HasSubstr(cause));
}

TEST(keygen, prints_a_new_key_that_two_nodes_can_use_and_that_they_never_show) {
  const auto made = run(built({"rdsctl", "keygen"}));
  EXPECT_EQ(made.errors, "");
  ASSERT_THAT(made.output, testing::MatchesRegex("[0-9a-f]{64}\n"));
  EXPECT_NE(made.output, output_of(built({"rdsctl", "keygen"})));
  const auto key = made.output.substr(0, 64);
  const key_file plain;
  const key_file from_windows;
  write_file(plain.path(), made.output);
  write_file(from_windows.path(), "\xEF\xBB\xBF# ours\r\n\r\n" + key + " \r\n");
  const node a{{.flags = plain.flags({"--log-level", "debug"})}};
  const node b{{.flags = from_windows.flags()}};
  warm_up(client{a}, client{b});
  const auto table = run_on(a, {"rdsctl", "status"}).output;
  EXPECT_THAT(table, testing::ContainsRegex("SECURITY +KEY.*tcp +encrypted +[0-9a-f]{16} "));
  EXPECT_EQ(count_in(a.log() + a.status().dump() + table, key.substr(0, 12)), 0U);
}

TEST(keygen, warns_of_a_file_that_others_can_read) {
  const scratch_folder folder;
  const auto into_file = [&](const std::string& mask) {
    return run({"sh", "-c", "umask $1; \"$0\" keygen > \"$2\"", program_path("rdsctl"), mask,
                folder.path() / mask});
  };
  EXPECT_THAT(into_file("022").errors, HasSubstr("chmod 600"));
  EXPECT_EQ(into_file("077").errors, "");
}

TEST(key_file, that_others_can_read_or_change_is_refused) {
  const key_file keys;
  for (const mode_t mode : {0644U, 0640U, 0604U, 0620U}) {
    ::chmod(keys.path().c_str(), mode);
    expect_refused(keys.path(), "run chmod 600 on it");
  }
}

TEST(key_file, of_another_user_is_refused) {
  const key_file keys;
  if (::chown(keys.path().c_str(), ::geteuid() + 1, ::getegid()) != 0)
    GTEST_SKIP() << "only root can give a file away";
  expect_refused(keys.path(), "owns it and so can read it");
}

TEST(key_file, that_is_missing_or_no_list_of_keys_is_refused) {
  const key_file keys;
  const auto pipe = keys.path() + ".pipe";
  ASSERT_EQ(::mkfifo(pipe.c_str(), 0600), 0);
  expect_refused(pipe, "it is not a regular file");
  expect_refused(keys.path() + ".absent", "No such file");
  write_file(keys.path(), "\nsesame\n");
  expect_refused(keys.path(), "line 2 is not a key");
  write_file(keys.path(), std::string(100'000, '\n'));
  expect_refused(keys.path(), "larger than 64 KiB");
}

TEST(security_flags, that_contradict_each_other_are_refused) {
  const key_file keys;
  const std::vector<std::pair<words, std::string>> cases{
      {{"--key-optional"}, "it needs --key-file"},
      {{"--require-encryption"}, "it needs --key-file"},
      {{"--key-file", ""}, "the path is empty"},
      {{"--allow-peer", "10.0.0.0/33"}, "--allow-peer: '10.0.0.0/33' needs a prefix length"},
      {keys.flags({"--require-encryption", "--key-optional"}), "--key-optional would"},
      {keys.flags({"--require-encryption", "--transport", "rdma"}), "--transport rdma would"},
      {keys.flags({"--require-encryption", "--kernel-peer", "10.0.0.1"}), "--kernel-peer would"}};
  for (const auto& [flags, cause] : cases) {
    const auto ended = start_in_vain(flags);
    EXPECT_EQ(ended.status, 2);
    EXPECT_THAT(ended.errors, HasSubstr(cause));
  }
}

TEST(security_flags, a_node_that_strangers_could_reach_warns_once) {
  if (!private_network::is_available())
    GTEST_SKIP() << "this user cannot make a network namespace";
  const std::vector outer{address_of("2001:db8::1"), address_of("2001:db8::2")};
  const private_network network{outer};
  const key_file keys;
  const auto warnings = [&](const std::vector<ip_address>& addresses, const words& flags) {
    node started{{.addresses = addresses, .flags = flags, .network = &network}};
    const client one{started, {addresses.empty() ? outer[0] : addresses[0], 0}};
    warm_up(one, one);
    started.stop();
    return count_in(started.log(), "can send to its ports as any peer");
  };
  EXPECT_EQ(warnings(outer, {}), 1U);
  EXPECT_EQ(warnings({}, {}), 1U);
  EXPECT_EQ(warnings({}, {"--on-demand"}), 1U);
  EXPECT_EQ(warnings(outer, keys.flags({"--key-optional"})), 1U);
  EXPECT_EQ(warnings(outer, keys.flags()), 0U);
  EXPECT_EQ(warnings({fresh_loopback_address()}, {}), 0U);
}

} // namespace
} // namespace rdsd::harness
