// Who may be in which partition, and what each may know of that.
#include "integration/partitions/support.hpp"
#include "integration/users/users.hpp"

#include <fcntl.h>
#include <grp.h>

#include <set>

namespace rdsd::harness {
namespace {

/// Root plays alice (61001), bob (61002) and the service (61003), with or without group 62000.
struct grants : as_root {
  void start(std::string_view text) {
    file.write(text);
    home.emplace(words{"--config", file.path()});
  }

  void reload(std::string_view text) const {
    file.write(text);
    reload_at(home->socket_path());
  }

  client join(uid_t user, std::string_view choice) const {
    return as(user, [&] { return member(*home, choice); });
  }

  /// The group comes last of many.
  client join_with_group(uid_t user, std::string_view choice) const {
    struct own_groups {
      ~own_groups() { ::setgroups(before.size(), before.data()); }
      std::vector<gid_t> before = std::vector<gid_t>(static_cast<std::size_t>(::getgroups(0, {})));
    } saved;
    checked(::getgroups(static_cast<int>(saved.before.size()), saved.before.data()), "getgroups");
    std::vector<gid_t> many;
    for (gid_t each = 61900; each <= 62000; ++each)
      many.push_back(each);
    checked(::setgroups(many.size(), many.data()), "cannot change the groups");
    return join(user, choice);
  }

  failure denial(uid_t user, std::string_view choice) const {
    return as(user, [&] {
      const auto socket = client::unbound(*home);
      return failure_of(choose(socket, choice) != 0 ? errno : socket.try_bind(home->at(0)));
    });
  }

  config_file file;
  std::optional<shared_node> home;
};

TEST_F(grants, go_to_users_and_to_supplementary_groups_also_after_a_restart) {
  start("partition = red:7 61001 @62000=limited");
  EXPECT_TRUE(says(denial(bob, "red"), EACCES, "user 61002 is not granted the partition red"));
  EXPECT_TRUE(says(denial(0, "red"), EACCES, "it has default"));
  EXPECT_EQ(home->counter("binds_denied"), 2U);
  const auto hers = join(alice, "red");
  const auto his = join_with_group(bob, "7");
  for (int life = 0; life < 3; ++life) {
    EXPECT_EQ(standing_of(hers), "red full");
    EXPECT_EQ(standing_of(his), "red limited");
    EXPECT_TRUE(reaches(his, hers));
    EXPECT_TRUE(reaches(his, his)) << "a socket may always send to itself";
    home->restart();
  }
  reload("partition = red:7 * @62000=none");
  EXPECT_FALSE(reaches(his, hers));
}

TEST_F(grants, fence_a_tenant_out_of_the_default_partition_and_into_its_own) {
  start("# nothing yet");
  const auto early = join(alice, "");
  const auto ours = join(service, "");
  EXPECT_TRUE(reaches(early, ours));
  reload("partition = default * 61001=none 61002=none\npartition = red:7 61001");
  EXPECT_FALSE(reaches(early, ours) || reaches(ours, early));
  EXPECT_TRUE(says(denial(alice, "default"), EACCES, "it has red"));
  EXPECT_TRUE(says(denial(bob, ""), EACCES, "user 61002 is granted no partition"));
  const auto hers = join(alice, "");
  EXPECT_EQ(standing_of(hers), "red full");
  EXPECT_FALSE(reaches(hers, ours) || reaches(join(bob, "any"), ours));
}

TEST_F(grants, are_shown_to_a_user_only_as_far_as_they_are_its_own) {
  start("partition = red:7 61001=limited 61003, blue:9 61002");
  const auto hers = join(alice, "red");
  EXPECT_EQ(partition_row(*home, "red").at("members").dump(), R"(["61001=limited","61003"])");
  const auto seen = as(alice, [&] { return home->status(); });
  ASSERT_EQ(seen.at("partitions").size(), 2U);
  EXPECT_EQ(seen.at("partitions").at(1).at("members").dump(), R"(["61001=limited"])");
  EXPECT_EQ(seen.at("partitions").at(1).at("limited_sockets"), 1);
  EXPECT_EQ(seen.at("sockets").at(0).at("partition"), "red");
  EXPECT_EQ(seen.at("sockets").at(0).at("membership"), "limited");
  EXPECT_EQ(seen.dump().find("blue"), std::string::npos);
}

TEST_F(grants, can_be_set_at_run_time_and_are_not_read_by_other_users) {
  start("partition = red:7 61001");
  const auto hers = join(alice, "red");
  const auto set = run_on(*home, {"rdsctl", "set", "partition=red:7 61001=limited 61003"});
  ASSERT_EQ(set.status, 0) << set.errors;
  EXPECT_EQ(standing_of(hers), "red limited");
  EXPECT_THAT(run_on(*home, {"rdsctl", "get", "partition"}).output, HasSubstr("61003"));
  const scratch_folder folder; // The way to the build may be closed to bob.
  const std::filesystem::path rdsctl = program_path("rdsctl");
  std::filesystem::copy(rdsctl, folder.path());
  std::filesystem::copy(rdsctl.parent_path() / "../lib/librdsd.so.0", folder.path());
  open_to_all(folder.path());
  const auto pried = run({folder.path() / "rdsctl", "get", "partition"},
                         {.environment = {{"RDSD_SOCKET", home->socket_path().string()},
                                          {"LD_LIBRARY_PATH", folder.path().string()}},
                          .prepare = [] { become(bob); }});
  EXPECT_THAT(pried.errors, HasSubstr("rdsctl: "));
  EXPECT_THAT(pried.output, testing::Not(HasSubstr("61003")));
}

TEST_F(grants, may_name_users_and_groups_and_a_name_that_is_unknown_changes_nothing) {
  start("partition = red:7 root=limited");
  const auto socket = join(0, "red");
  EXPECT_EQ(standing_of(socket), "red limited");
  file.write("partition = red:7 rdsd-has-no-such-user");
  for (const auto& command :
       {words{"rdsctl", "reload"}, words{"rdsd", "--config", file.path(), "--check-config"}})
    EXPECT_THAT(run_on(*home, command).errors, HasSubstr("no user 'rdsd-has-no-such-user'"));
  EXPECT_EQ(standing_of(socket), "red limited");
  file.write("partition = red:7 @root");
  home->process().signal(SIGHUP);
  wait_for("the new grant", [&] { return standing_of(socket) == "red full"; });
}

TEST_F(grants, wait_for_a_slow_name_service_while_the_daemon_goes_on) {
  const private_tmpfs accounts{"/etc", "mode=755"};
  if (!accounts)
    GTEST_SKIP() << "cannot mount a private /etc";
  write_file("/etc/passwd", "tenant:x:61001:61001::/:/bin/false\n");
  start("partition = red:7 tenant");
  const auto hers = join(alice, "red");
  for (const bool by_signal : {true, false}) {
    const auto before = standing_of(hers);
    write_file("/etc/passwd", by_signal ? "tenant:x:61002:1::/:/\n" : "tenant:x:61001:1::/:/\n");
    // Whoever opens the file now waits until the lease is given up.
    unique_fd lease{::open("/etc/passwd", O_RDWR | O_CLOEXEC)};
    checked(::fcntl(lease.get(), F_SETSIG, SIGURG), "cannot choose a signal");
    checked(::fcntl(lease.get(), F_SETLEASE, F_WRLCK), "cannot take a lease");
    const auto asker = by_signal ? nullptr : start_on(*home, {"rdsctl", "reload"});
    if (by_signal)
      home->process().signal(SIGHUP);
    wait_for("the look-up", [&] { return ::fcntl(lease.get(), F_GETLEASE) != F_WRLCK; });
    EXPECT_TRUE(reaches(join(bob, ""), join(bob, "")));
    EXPECT_EQ(standing_of(hers), before);
    checked(::fcntl(lease.get(), F_SETLEASE, F_UNLCK), "cannot give the lease up");
    wait_for("the reload", [&] { return standing_of(hers) != before; });
    EXPECT_TRUE(by_signal || asker->wait() == 0);
  }
  EXPECT_EQ(home->counter("reloads_refused"), 0U);
}

TEST(partition_table, with_a_deleted_user_strands_no_socket_and_lifts_no_fence) {
  configured_node home{"partition = red:7 *=limited rdsd-gone", {.started = false}};
  const words command{"rdsd", "--config", home.path(), "--address", to_string(home.address())};
  EXPECT_THAT(run_on(home, command).errors, HasSubstr("there is no user 'rdsd-gone'"));
  home.write("partition = red:7 *");
  home.start();
  const auto socket = member(home, "red");
  home.kill();
  home.write("partition = red:7 * rdsd-gone=none");
  EXPECT_EQ(run_on(home, command).status, 1);
  home.write("partition = red:7 *=limited rdsd-gone\nclass = beat tos=16 user=rdsd-gone");
  home.start();
  EXPECT_THAT(home.log(), HasSubstr("going on without that grant"));
  wait_for("the new level", [&] { return standing_of(socket) == "red limited"; });
  EXPECT_EQ(run_on(home, {"rdsctl", "set", "description=still managed"}).status, 0);
}

TEST(partition_table, is_never_seen_half_changed) {
  std::array<std::string, 2> tables;
  for (int i = 1; i <= 40; ++i) {
    const auto number = std::to_string(i);
    tables[0].append("partition = a").append(number).append(":").append(number).append(" 1\n");
    tables[1].append("partition = b").append(number).append(":1").append(number).append(" 2 3\n");
  }
  const configured_node home{tables[0], {.flags = {"--threads", "2"}}};
  const auto table_now = [&] { return home.status().at("partitions").dump(); };
  std::set whole{table_now()};
  home.reload(tables[1]);
  whole.insert(table_now());
  ASSERT_EQ(whole.size(), 2U);
  // Signals, so that each reload races the status that follows.
  for (std::size_t round = 0; round < 30; ++round) {
    home.write(tables.at(round % 2));
    home.process().signal(SIGHUP);
    wait_for("the reload", [&] {
      const auto status = home.status();
      EXPECT_TRUE(whole.contains(status.at("partitions").dump()));
      return status.at("counters").at("reloads") == round + 2;
    });
  }
}

TEST(partition_table, keeps_a_daemon_that_a_tool_starts_from_taking_its_sockets_over) {
  node home{{.flags = {"--partition", "default *=limited"}}};
  const client socket{home};
  home.kill();
  EXPECT_THAT(run_on(home, {"rdsd", "--on-demand", "--address", to_string(home.address())}).errors,
              HasSubstr("or partitions"));
  home.start();
  EXPECT_EQ(standing_of(socket), "default limited");
}

} // namespace
} // namespace rdsd::harness
