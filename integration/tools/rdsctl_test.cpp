#include "integration/tools/support.hpp"

#include <nlohmann/json.hpp>

#include <poll.h>

namespace rdsd::harness {
namespace {

using testing::ContainsRegex;

class rdsctl : public two_nodes {
protected:
  /// Leaves a link, and one datagram unread.
  void SetUp() override { ASSERT_EQ(send({"hello"}).status, 0); }

  const client receiver{b, 4000};
  const std::string a_text = to_string(a.address());
  const std::string b_text = to_string(b.address());
};

TEST_F(rdsctl, status_shows_sockets_connections_links_and_counters) {
  const auto shown = run_on(b, {"rdsctl", "status"});
  EXPECT_EQ(shown.status, 0);
  EXPECT_THAT(
      shown.output,
      AllOf(ContainsRegex(b_text + " +4000 +" + std::to_string(::getpid()) + " +open +0 +1 "),
            ContainsRegex(b_text + " +" + a_text + " +0 +up +0 +0 +1 "),
            ContainsRegex("keepers +" + std::to_string(b.keepers().at(0))), Not(HasSubstr("Held")),
            ContainsRegex(a_text + " +tcp "), ContainsRegex("datagrams_delivered +1\\s")));
}

TEST_F(rdsctl, status_as_json_holds_the_same) {
  const auto status = nlohmann::json::parse(run_on(b, {"rdsctl", "status", "--json"}).output);
  EXPECT_EQ(status.at("sockets").at(0).at("port"), 4000);
  EXPECT_EQ(status.at("connections").at(0).at("remote"), a_text);
  EXPECT_EQ(status.at("links").at(0).at("transport"), "tcp");
  EXPECT_EQ(status.at("counters").at("datagrams_delivered"), 1);
}

TEST_F(rdsctl, status_names_a_congested_port_and_what_waits_for_it_on_both_nodes) {
  receiver.set_option(SOL_SOCKET, SO_RCVBUF, 4096);
  const client sender{a, 3000};
  b.process().pause();
  for (int i = 0; i < 100; ++i)
    sender.send(b.at(4000), noise(1000));
  b.process().resume();
  wait_for("congestion", [&] { return sender.backlog(b.at(4000)).congested != 0; });
  const auto pid = std::to_string(::getpid());
  EXPECT_THAT(run_on(b, {"rdsctl", "status"}).output,
              ContainsRegex(b_text + " +4000 +" + pid + " +[0-9]+ +4096 +" + a_text));
  EXPECT_THAT(run_on(a, {"rdsctl", "status"}).output,
              ContainsRegex(a_text + " +3000 +" + pid + " +" + target + " +congested +[1-9]"));
}

TEST_F(rdsctl, status_says_that_the_daemon_is_away) {
  b.kill();
  const auto shown = run_on(b, {"rdsctl", "status"});
  EXPECT_EQ(shown.status, 1);
  EXPECT_THAT(shown.errors, AllOf(IsOneLine(), HasSubstr("away")));
  b.lose_state();
  EXPECT_THAT(run_on(b, {"rdsctl", "status"}).errors, AllOf(IsOneLine(), Not(HasSubstr("away"))));
}

class rdsctl_shutdown : public rdsctl {
protected:
  void expect_end_of(child_process& command, const std::string& saying) {
    EXPECT_EQ(command.wait(), 0);
    EXPECT_THAT(command.output(), AllOf(IsOneLine(), HasSubstr(saying)));
    EXPECT_TRUE(eventually([&] { return has_ended(keeper); }));
    EXPECT_TRUE(polls(sender.fd(), POLLHUP));
    a.await_exit();
  }

  const client sender{a};
  const pid_t keeper = a.keepers().at(0);
};

TEST_F(rdsctl_shutdown, waits_for_acknowledgements) {
  b.process().pause();
  sender.send(b.at(4000), "slow");
  const auto command = start_on(a, {"rdsctl", "shutdown", "--timeout", "0"});
  EXPECT_FALSE(eventually([&] { return !command->running(); }, std::chrono::milliseconds{300}));
  b.process().resume();
  expect_end_of(*command, "0 datagrams");
  EXPECT_EQ(sender.backlog().acknowledged, 1U);
}

TEST_F(rdsctl_shutdown, has_a_deadline_although_a_peer_is_dead) {
  const endpoint dead{fresh_loopback_address(), 4000};
  sender.send(dead, "open");
  client{a}.send(dead, "lingering");
  expect_end_of(*start_on(a, {"rdsctl", "shutdown", "--timeout", "0.2"}), "2 datagrams");
}

TEST_F(rdsctl_shutdown, ends_a_keeper_whose_daemon_is_away) {
  a.stop();
  expect_end_of(*start_on(a, {"rdsctl", "shutdown", "--timeout", "0"}), "unknown");
}

TEST_F(rdsctl_shutdown, has_a_deadline_although_the_daemon_is_frozen) {
  a.process().pause();
  expect_end_of(*start_on(a, {"rdsctl", "shutdown", "--timeout", "0.2"}), "unknown");
}

TEST_F(rdsctl, ping_is_answered_by_the_node) {
  const auto pinged = run_on(a, {"rdsctl", "ping", "--timeout", "0", b_text});
  EXPECT_EQ(pinged.status, 0);
  EXPECT_THAT(pinged.output, AllOf(ContainsRegex("reply 3 from " + b_text + ": [0-9.]+ ms"),
                                   HasSubstr("3 pings answered")));
  EXPECT_EQ(b.counter("pings_answered"), 3U);
}

TEST_F(rdsctl, ping_says_why_a_node_does_not_answer) {
  const auto nobody = fresh_loopback_address();
  const client earlier{a};
  earlier.send({nobody, 4000}, "makes the node dial");
  wait_for("a failed dial", [&] { return a.counter("dials_failed") > 0; });
  const auto pinged = run_on(a, {"rdsctl", "ping", "--timeout", "0.2", to_string(nobody)});
  EXPECT_EQ(pinged.status, 1);
  EXPECT_EQ(pinged.output, "");
  EXPECT_THAT(pinged.errors, AllOf(IsOneLine(), HasSubstr("no answer"), HasSubstr("refused")));
}

TEST_F(rdsctl, ping_that_is_refused_ends_even_without_a_timeout) {
  const node guarded{{.flags = {"--allow-peer", a_text}}};
  const auto pinged = run_on(guarded, {"rdsctl", "ping", "--timeout", "0", b_text});
  EXPECT_EQ(pinged.status, 1);
  EXPECT_THAT(pinged.errors, AllOf(IsOneLine(), HasSubstr("was refused")));
}

TEST_F(rdsctl, reset_breaks_only_the_named_peers_link) {
  const auto stranger = to_string(fresh_loopback_address());
  EXPECT_EQ(run_on(a, {"rdsctl", "reset", stranger}).output, "reset 0 links\n");
  for (const auto& command : {words{"rdsctl", "reset", b_text}, words{"rdsctl", "reset"}}) {
    const auto before = a.counter("links_established");
    EXPECT_EQ(run_on(a, command).output, "reset 1 link\n");
    EXPECT_EQ(send({"again"}).status, 0);
    EXPECT_GT(a.counter("links_established"), before);
  }
}

} // namespace
} // namespace rdsd::harness
