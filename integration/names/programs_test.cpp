// Names in rds-recv, rds-send and rdsctl.
#include "integration/names/support.hpp"

#include <sched.h>
#include <sys/mount.h>

namespace rdsd::harness {
namespace {

using testing::AllOf;
using testing::Not;

struct names_in_programs : testing::Test {
  nlohmann::json resolved(const std::string& name, int status, words more = {}) const {
    more.insert(more.begin(), {"rdsctl", "resolve", "--json", name + at_far});
    const auto ended = run_on(near, more);
    EXPECT_EQ(ended.status, status) << ended.errors;
    return nlohmann::json::parse(ended.output);
  }

  node near;
  node far;
  const std::string at_far = "@" + host_of(far);
};

TEST_F(names_in_programs, carry_datagrams_to_a_port_that_nobody_chose) {
  const auto receiver = start_named_receiver(far, {"--name", "Orders", "--count", "2"});
  EXPECT_THAT(receiver->errors(), HasSubstr(" as orders\n"));
  EXPECT_EQ(run_on(near, {"rds-send", "orders" + at_far, "one", "two"}).status, 0);
  EXPECT_EQ(receiver->wait(), 0);
  EXPECT_EQ(receiver->output(), "one\ntwo\n");
  const auto late = run_on(near, {"rds-send", "orders" + at_far, "three"});
  EXPECT_EQ(late.status, 1);
  EXPECT_EQ(late.errors,
            "rds-send: cannot resolve orders: it is unknown at " + host_of(far) + "\n");
}

TEST_F(names_in_programs, rds_send_waits_for_one_that_is_not_ready) {
  auto orders = service_on(far, "orders", {.ready = false});
  const auto sender = start_on(near, {"rds-send", "--from", host_of(near), "orders" + at_far, "a"});
  far.await_counter("name_lookups", 3);
  orders.register_name("orders");
  EXPECT_EQ(orders.receive().payload, "a");
  EXPECT_EQ(sender->wait(), 0);
}

TEST_F(names_in_programs, rds_recv_takes_one_in_use_only_on_request) {
  const auto first = start_named_receiver(far, {"--name", "orders"});
  const auto second = run_on(far, {"rds-recv", "--name", "orders", to_string(far.at(0))});
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.errors, AllOf(HasSubstr("in use"), Not(HasSubstr("listening"))));
  const auto third =
      start_named_receiver(far, {"--name", "orders", "--take-over", "--metadata", "third"});
  EXPECT_EQ(resolved("orders", 0).at("metadata"), "third");
}

TEST_F(names_in_programs, rdsctl_shows_each_answer_and_keeps_metadata_text) {
  auto orders = service_on(far, "orders", {.metadata = "\x1b[2J\xff"});
  orders.register_name("old", {.redirect_name = "orders"});
  orders.register_name("slow", {.ready = false});
  const auto where = orders.local_endpoint();
  const auto found = resolved("old", 0);
  EXPECT_EQ(found.at("status"), "found");
  EXPECT_EQ(found.at("endpoint"), where.to_string());
  EXPECT_EQ(found.at("final_name"), "orders");
  EXPECT_EQ(found.at("metadata_hex"), "1b5b324aff");
  EXPECT_EQ(resolved("old", 1, {"--no-follow"}).at("redirect").at("name"), "orders");
  EXPECT_EQ(resolved("slow", 1).at("status"), "not_ready");
  EXPECT_EQ(resolved("orders", 1, {"--sidr"}).at("status"), "failed");
  EXPECT_EQ(resolved("none", 1).at("status"), "unknown");
  EXPECT_THAT(run_on(near, {"rdsctl", "resolve", host_of(far), "orders"}).output,
              AllOf(HasSubstr("is at " + where.to_string()), HasSubstr("\\x1b[2J\\xff")));

  EXPECT_THAT(run_on(far, {"rdsctl", "services"}).output,
              AllOf(HasSubstr("to orders"), HasSubstr("not_ready"), Not(HasSubstr("\x1b"))));
  const auto listed = nlohmann::json::parse(run_on(far, {"rdsctl", "services", "--json"}).output);
  ASSERT_EQ(listed.at("services").size(), 3U);
  EXPECT_EQ(listed["services"][1].at("port"), where.port());
  EXPECT_EQ(listed["services"][1].at("metadata_hex"), "1b5b324aff");
  far.stop();
  EXPECT_EQ(resolved("orders", 1, {"--timeout", "0.1"}).at("status"), "timed_out");
}

TEST_F(names_in_programs, wrong_ones_are_usage_errors) {
  const std::string too_long(64, 'n');
  const auto any = to_string(far.at(0));
  for (const auto& [command, cause] : std::vector<std::pair<words, std::string>>{
           {{"rds-send", at_far, "a"}, "the name is empty"},
           {{"rds-send", "orders@", "a"}, "lacks a host"},
           {{"rds-send", "orders" + at_far + ":4000", "a"}, "has a port"},
           {{"rds-send", too_long + at_far, "a"}, "the most is 63"},
           {{"rds-send", "--sidr", host_of(far) + ":4000", "a"}, "needs NAME@HOST"},
           {{"rds-recv", "--name", "a b", any}, "only ASCII letters"},
           {{"rds-recv", "--name", "a", "--metadata", too_long + 'n', any}, "the most is 64"},
           {{"rds-recv", "--take-over", any}, "need --name"},
           {{"rdsctl", "resolve", "orders"}, "is not NAME@HOST"}}) {
    const auto ended = run_on(near, command);
    EXPECT_EQ(ended.status, 2) << cause;
    EXPECT_THAT(ended.errors, HasSubstr(cause));
  }
}

TEST_F(names_in_programs, are_sought_at_each_address_of_a_host) {
  const scratch_folder folder;
  const std::string hosts = folder.path() / "hosts";
  write_file(hosts, to_string(fresh_loopback_address()) + " three.test\n" + host_of(near) +
                        " three.test\n" + host_of(far) + " three.test\n");
  const auto with_own_hosts = [&hosts] {
    checked(unshare(CLONE_NEWNS), "unshare");
    checked(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "mount");
    checked(mount(hosts.c_str(), "/etc/hosts", nullptr, MS_BIND, nullptr), "mount");
  };
  if (child_process{"mount probe", with_own_hosts}.wait() != 0)
    GTEST_SKIP() << "only root can give a process a file of hosts of its own";
  for (const auto* home : {&near, &far}) {
    const auto orders = service_on(*home, "orders");
    const auto ended = run_on(near, {"rdsctl", "resolve", "orders@three.test"},
                              {.environment = {{"RESOLV_MULTI", "on"}}, .prepare = with_own_hosts});
    EXPECT_THAT(ended.output, HasSubstr(orders.local_endpoint().to_string())) << ended.errors;
  }
}

} // namespace
} // namespace rdsd::harness
