// Subscribers on another node, under the management key.
#include "integration/events/support.hpp"

namespace rdsd::harness {
namespace {

struct remote_events : testing::Test {
  words at_far(const key_file* shown, words flags = {}) const {
    flags.insert(flags.end(), {"--node", to_string(far.address())});
    if (shown != nullptr)
      flags.insert(flags.end(), {"--key-file", shown->path()});
    return flags;
  }

  finished_process list(const key_file* shown) const {
    return run_on(near, at_far(shown, {"rdsctl", "events", "--json"}));
  }

  key_file key{{7}};
  key_file wrong_key{{8}};
  std::string managed = "management-key-file = " + key.path() + "\n";
  configured_node far{managed, {.flags = {"--threads", "2"}}};
  node near;
};

TEST_F(remote_events, are_those_that_the_nodes_operator_sees) {
  for (int i = 0; i < 64; ++i)
    change_settings(far, managed);
  const auto listed = list(&key);
  ASSERT_EQ(listed.status, 0) << listed.errors;
  EXPECT_GT(printed_events(listed.output).size(), 64U) << "more than one batch";
  EXPECT_THAT(rdsctl(far, {"events", "--json"}), testing::StartsWith(listed.output));
  EXPECT_EQ(far.status().at("events").at("remote_subscribers"), 0);
}

TEST_F(remote_events, need_the_key_unless_reads_are_open_and_then_leave_out_violations) {
  auto events = watch_of(far, rds::priority::security);
  for (const auto* shown : {&wrong_key, static_cast<key_file*>(nullptr)}) {
    const auto refused = list(shown);
    EXPECT_EQ(refused.status, 1);
    EXPECT_EQ(refused.output, "");
    EXPECT_THAT(refused.errors, HasSubstr("management key"));
  }
  EXPECT_EQ(await_event(events, kind::management_key_violation).remote.value().address(),
            to_string(near.address()));
  far.reload(managed + "read-protection = details");
  EXPECT_EQ(list(nullptr).status, 1);
  far.reload(managed + "read-protection = none");
  EXPECT_THAT(kinds_in(list(nullptr).output),
              AllOf(Contains("peer_up"), Not(Contains("management_key_violation"))));
  EXPECT_THAT(list(&key).output,
              AllOf(HasSubstr("management_key_violation"), Not(HasSubstr("aaaaaaaa"))));
  far.reload("");
  EXPECT_THAT(list(&key).errors, HasSubstr("remote management is off"));
}

TEST_F(remote_events, go_on_across_a_broken_link_and_a_restart_of_either_daemon) {
  const auto follower = start_follower(near, at_far(&key));
  EXPECT_EQ(far.status().at("events").at("remote_subscribers"), 1);
  change_settings(far, managed);
  await_printed(*follower, "configuration_changed");

  far.reset_links();
  change_settings(far, managed);
  await_printed(*follower, "configuration_changed", 2);
  await_printed(*follower, "link_lost");

  near.kill();
  change_settings(far, managed);
  near.start();
  await_printed(*follower, "configuration_changed", 3);
  EXPECT_THAT(kinds_in(follower->output()),
              AllOf(Not(Contains("missed")), Contains("configuration_changed").Times(3)));

  far.restart();
  await_printed(*follower, "node_started");
  EXPECT_THAT(kinds_in(follower->output()), Contains("missed").Times(1));

  near.lose_state(); // The follower's socket goes with it.
  change_settings(far, managed);
  near.start();
  await_printed(*follower, "configuration_changed", 4);
}

TEST_F(remote_events, end_when_the_key_is_taken_away) {
  const auto follower = start_follower(near, at_far(&key));
  far.reload("management-key-file = " + wrong_key.path());
  EXPECT_EQ(follower->wait(), 1);
  EXPECT_THAT(follower->errors(), HasSubstr("does not take this management key"));
}

} // namespace
} // namespace rdsd::harness
