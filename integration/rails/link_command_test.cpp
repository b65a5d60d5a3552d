// `rdsctl link`, on two nodes that have two loopback addresses each.
#include "integration/harness/programs.hpp"
#include "integration/rails/links.hpp"

namespace rdsd::harness {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

node_options two_rails() {
  // Addresses are paired in their order, so the first of each go together.
  std::vector addresses{fresh_loopback_address(), fresh_loopback_address()};
  std::ranges::sort(addresses);
  return {.addresses = addresses, .flags = {"--threads", "2"}};
}

class link_command : public testing::Test {
protected:
  link_command() {
    await_link(a, second, "standby");
    await_redundancy(b, "symmetric");
  }

  finished_process link(words command) const {
    command.insert(command.begin(), {"rdsctl", "link"});
    return run_on(a, command);
  }

  const node_options options = two_rails();
  const ip_address first = options.addresses[0];
  const ip_address second = options.addresses[1];
  node a{options};
  node b{two_rails()};
  numbered_client sender{a};
  numbered_client receiver{b};
  steady_stream stream{sender, receiver};
};

TEST_F(link_command, list_shows_rails_redundancy_and_links) {
  EXPECT_THAT(link({"list"}).output,
              AllOf(ContainsRegex(to_string(second) + " +up +enabled"), HasSubstr("symmetric"),
                    ContainsRegex(to_string(b.address()) + " +tcp +active +1 "),
                    ContainsRegex("tcp +standby +0 ")));
  EXPECT_EQ(nlohmann::json::parse(link({"list", "--json"}).output).at("links").size(), 2U);
}

TEST_F(link_command, drain_moves_the_traffic_and_enable_brings_it_back) {
  for (int round = 0; round < 5; ++round) {
    EXPECT_EQ(link({"drain", to_string(first)}).output, "drained 1 link\n");
    EXPECT_EQ(link_from(a, first).at("state"), "drained");
    stream.await_progress();
    EXPECT_EQ(link({"enable", to_string(first)}).output, "enabled 1 link\n");
    await_link(a, first, "active");
    stream.await_progress();
  }
  EXPECT_EQ(a.counter("links_lost") + b.counter("links_lost"), 0U);
}

TEST_F(link_command, disable_closes_a_link_and_the_last_one_cannot_be_drained) {
  const auto id = link_from(a, first).at("id").dump();
  EXPECT_EQ(link({"disable", id}).output, "disabled 1 link\n");
  await_redundancy(b, "single");
  EXPECT_THAT(link({"list"}).output, HasSubstr("disabled by the operator"));
  const auto refused = link({"drain", "--timeout", "0.1", to_string(second)});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.errors, HasSubstr("still carries 1 connection"));
  stream.await_progress();
  EXPECT_EQ(link({"enable", id}).status, 0);
  await_link(a, second, "drained");
}

TEST_F(link_command, probe_gives_the_round_trip_or_fails) {
  const auto answered = link({"probe", to_string(second)});
  EXPECT_EQ(answered.status, 0);
  EXPECT_THAT(answered.output, ContainsRegex("answered in [0-9]+ us"));
  b.process().pause();
  const auto silent = link({"probe", "--timeout", "0.1", to_string(second)});
  b.process().resume();
  EXPECT_EQ(silent.status, 1);
  EXPECT_THAT(silent.errors, HasSubstr("did not answer"));
}

TEST_F(link_command, a_target_that_does_not_exist_is_an_error) {
  EXPECT_THAT(link({"drain", "99999"}).errors, HasSubstr("no link has the ID 99999"));
  EXPECT_THAT(link({"disable", "192.0.2.9"}).errors, HasSubstr("no rail or link has"));
  EXPECT_EQ(link({"probe", "eth0"}).status, 2);
  EXPECT_EQ(link({"delete", "1"}).status, 2);
}

TEST_F(link_command, all_of_a_peer_is_on_one_loop) {
  const client other{b, {address_of(b.column("rails", "address").at(1)), 0}};
  const client here{a};
  here.send(other.name(), "x");
  EXPECT_EQ(other.receive().payload, "x");
  EXPECT_THAT(a.column("connections", "loop"), testing::ElementsAre("0", "0"));
}

} // namespace
} // namespace rdsd::harness
