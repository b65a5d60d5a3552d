// A reload takes all of the new settings or none, and says which.
#include "integration/config/configured.hpp"
#include "integration/users/users.hpp"

namespace rdsd::harness {
namespace {

std::uint64_t socket_limit(const node& of) {
  return of.status().at("node").at("user_limits").at("sockets");
}

TEST(reload, on_sighup_reads_the_file_again_under_the_original_flags) {
  const configured_node home{"user-sockets = 5", {.flags = {"--user-clients", "9"}}};
  EXPECT_EQ(home.configuration().at("generation"), 1);
  home.write("user-sockets = 6\nuser-clients = 10");
  home.process().signal(SIGHUP);
  home.await_counter("reloads", 1);
  EXPECT_EQ(socket_limit(home), 6U);
  EXPECT_EQ(home.status().at("node").at("user_limits").at("clients"), 9);
  EXPECT_THAT(home.log(), HasSubstr("reloaded generation 2: changed user-sockets; flags override "
                                    "user-clients"));
  home.reload("");
  EXPECT_EQ(socket_limit(home), 12288U);
}

TEST(reload, without_a_change_or_a_file_breaks_no_link) {
  const node a;
  const node b;
  warm_up(client{a}, client{b});
  const auto ended = run_on(a, {"rdsctl", "reload"});
  EXPECT_EQ(ended.status, 0);
  EXPECT_EQ(ended.output, "reloaded generation 1: changed nothing\n");
  EXPECT_EQ(a.counter("links_established"), 1U);
  EXPECT_TRUE(a.status().at("configuration").at("file").is_null());
}

TEST(reload, that_is_bad_in_any_part_changes_nothing_and_says_why_everywhere) {
  const configured_node home{"user-sockets = 5"};
  const std::vector<std::pair<std::string, std::string>> cases{
      {"probe-timeout = soon", home.path() + ":2: probe-timeout: 'soon' is not a number"},
      {"listen-port = 7\nbusy-poll = on", "it takes a restart to change listen-port, busy-poll"},
      {"key-file = absent", "cannot use the key file"}};
  for (const auto& [lines, cause] : cases) {
    home.write("user-sockets = 6\n" + lines);
    const auto ended = run_on(home, {"rdsctl", "reload"});
    EXPECT_EQ(ended.status, 1);
    EXPECT_THAT(ended.errors, HasSubstr(cause));
    EXPECT_THAT(home.log(), HasSubstr("cannot reload, so nothing changes: " + cause));
    EXPECT_THAT(run_on(home, {"rdsctl", "status"}).output, HasSubstr("refused: " + cause));
  }
  std::filesystem::remove(home.path());
  home.process().signal(SIGHUP);
  home.await_counter("reloads_refused", cases.size() + 1);
  EXPECT_EQ(socket_limit(home), 5U);
  EXPECT_EQ(home.configuration().at("generation"), 1);
  home.reload("user-sockets = 6");
  EXPECT_EQ(home.configuration().at("last_error"), "");
  EXPECT_EQ(socket_limit(home), 6U);
}

TEST(reload, moves_the_limits_of_a_user_and_takes_nothing_away) {
  const configured_node home;
  const client first{home};
  const client second{home};
  home.reload("user-sockets = 1");
  EXPECT_THROW(client{home}, std::runtime_error);
  warm_up(first, second);
  home.reload("user-sockets = 3");
  warm_up(first, client{home});
}

TEST(reload, changes_the_log_level) {
  const configured_node home{"log-level = off"};
  home.reload("log-level = error");
  EXPECT_EQ(home.log(), "");
  home.reload("");
  EXPECT_THAT(home.log(), HasSubstr("changed log-level"));
}

TEST(reload, decides_whether_a_daemon_on_demand_may_take_over) {
  configured_node home;
  const client kept{home};
  const words on_demand{program_path("rdsd"), "--on-demand",     "--transport", "tcp",
                        "--socket",           home.socket_path()};
  home.reload("allow-peer = 127.0.0.0/8");
  home.kill();
  EXPECT_THAT(run(on_demand).errors, HasSubstr("it had a key or an allow-list"));
  home.start();
  home.reload("");
  EXPECT_THAT(home.log(), HasSubstr("no longer has a list of allowed peers"));
  home.kill();
  home.options().flags.emplace_back("--on-demand");
  home.start();
  warm_up(kept, kept);
}

TEST(reload, does_not_give_away_an_address_that_the_node_owns) {
  const configured_node home{"on-demand = yes\nidle-exit = 600000", {.addresses = {}}};
  const auto own = to_string(fresh_loopback_address());
  home.write("on-demand = yes\npeer = " + own + "=" + own + ":7");
  EXPECT_THAT(run_on(home, {"rdsctl", "reload"}).errors,
              HasSubstr("it takes a restart to add or remove the peer " + own));
}

using reload_among_users = as_root;

TEST_F(reload_among_users, is_for_operators_and_so_is_its_error) {
  const config_file file;
  const shared_node home{{"--config", file.path()}};
  EXPECT_TRUE(says(failure_of(home.connect_as(bob).ask({.what = control::verb::reload})), EPERM,
                   "own user"));
  file.write("threads = private");
  home.process().signal(SIGHUP);
  home.await_counter("reloads_refused", 1);
  EXPECT_EQ(as(bob, [&] { return home.status(); }).at("configuration").at("last_error"),
            "the daemon's own user can see why");
}

TEST_F(reload_among_users, moves_the_limit_on_connections) {
  const config_file file{"user-clients = 1"};
  const shared_node home{{"--config", file.path()}};
  const control::request status{.what = control::verb::status};
  const auto held = home.connect_as(bob);
  EXPECT_TRUE(says(failure_of(home.connect_as(bob).ask(status)), EDQUOT, "--user-clients"));
  file.write("user-clients = 8");
  home.process().signal(SIGHUP);
  await_log(home, "changed user-clients");
  EXPECT_TRUE(home.connect_as(bob).ask(status));
}

} // namespace
} // namespace rdsd::harness
