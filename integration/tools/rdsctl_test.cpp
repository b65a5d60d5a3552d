#include "integration/tools/support.hpp"

#include <nlohmann/json.hpp>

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
            ContainsRegex(a_text + " +tcp "), ContainsRegex("datagrams_delivered +1\\s")));
}

TEST_F(rdsctl, status_as_json_holds_the_same) {
  const auto status = nlohmann::json::parse(run_on(b, {"rdsctl", "status", "--json"}).output);
  EXPECT_EQ(status.at("sockets").at(0).at("port"), 4000);
  EXPECT_EQ(status.at("connections").at(0).at("remote"), a_text);
  EXPECT_EQ(status.at("links").at(0).at("transport"), "tcp");
  EXPECT_EQ(status.at("counters").at("datagrams_delivered"), 1);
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
