// Two nodes in namespaces, whose two veth rails are cut under load.
#include "integration/harness/two_hosts.hpp"
#include "integration/rails/links.hpp"

namespace rdsd::harness {
namespace {

using testing::HasSubstr;

constexpr size_mix sizes{0, 2000, 300'000};

/// Streams in both directions, which fail the test unless all arrives once and in order.
struct loaded_pair {
  loaded_pair(const node_options& one, const node_options& other) : a{one}, b{other} {}

  void await_progress() const {
    there.await_progress();
    back.await_progress();
  }

  node a;
  node b;
  std::array<numbered_client, 2> on_a{
      {{{a, {two_hosts::address(0, 0), 0}}, sizes}, {{a, {two_hosts::address(0, 0), 0}}, sizes}}};
  std::array<numbered_client, 2> on_b{
      {{{b, {two_hosts::address(1, 0), 0}}, sizes}, {{b, {two_hosts::address(1, 0), 0}}, sizes}}};
  steady_stream there{on_a[0], on_b[0]};
  steady_stream back{on_b[1], on_a[1]};
};

class rails : public testing::Test {
protected:
  void SetUp() override {
    if (!two_hosts::is_available())
      GTEST_SKIP() << "it takes root, ip, ss and nft";
    net = std::make_unique<two_hosts>();
  }

  void start(const std::vector<std::string>& flags = {}) {
    pair = std::make_unique<loaded_pair>(net->options(0, flags), net->options(1, flags));
    await_both("symmetric");
    await_link(pair->a, first, "active");
    pair->await_progress();
  }

  void await_both(const std::string& level) const {
    await_redundancy(pair->a, level);
    await_redundancy(pair->b, level);
  }

  const ip_address first = two_hosts::address(0, 0);
  const ip_address second = two_hosts::address(0, 1);
  std::unique_ptr<two_hosts> net;
  std::unique_ptr<loaded_pair> pair;
};

TEST_F(rails, one_that_drops_everything_in_one_direction_is_left_and_returned_to) {
  start();
  net->deafen(1, 0);
  await_both("single");
  pair->await_progress();
  EXPECT_THAT(link_from(pair->a, first).at("last_down_reason").get<std::string>(),
              HasSubstr("silent"));
  net->heal();
  await_both("symmetric");
  await_link(pair->a, first, "active");
  pair->await_progress();
}

TEST_F(rails, resets_of_one_after_the_other_lose_nothing) {
  start();
  for (std::size_t round = 0; round < 10; ++round) {
    net->reset(round % 2);
    pair->a.await_counter("links_lost", round + 1);
    pair->await_progress();
    await_both("symmetric");
  }
  EXPECT_GT(pair->a.counter("failovers"), 0U);
}

TEST_F(rails, with_both_dead_the_peer_is_down_and_either_brings_it_back) {
  start({"--peer-timeout", "1000"});
  for (const std::size_t host : {0U, 1U})
    for (const std::size_t rail : {0U, 1U})
      net->deafen(host, rail);
  await_both("down");
  wait_for("the peer to be down", [&] { return pair->on_a[0].backlog(pair->on_b[0].name()).down; });
  net->heal();
  net->deafen(0, 0);
  pair->await_progress();
}

TEST_F(rails, carrier_and_addresses_that_go_and_come_are_followed) {
  start({"--probe-timeout", "600000"}); // So that only the kernel's word can have done it.
  net->run(1, "ip link set rail0 down");
  pair->a.await_column("rails", "state", {"down", "up"});
  await_both("single");
  pair->await_progress();
  net->run(1, "ip link set rail0 up");
  await_both("symmetric");

  net->run(0, "ip address delete 10.0.1.1/24 dev rail1");
  await_both("single");
  pair->await_progress();
  net->run(0, "ip address add 10.0.1.1/24 dev rail1");
  await_both("symmetric");
}

TEST_F(rails, a_node_that_lists_no_address_takes_up_a_new_one_and_lets_it_go) {
  net->run(0, "ip address flush dev rail1");
  const std::vector<std::string> no_probing{"--probe-timeout", "600000"};
  auto unlisted = net->options(0, no_probing);
  unlisted.addresses.clear();
  pair = std::make_unique<loaded_pair>(unlisted, net->options(1, no_probing));
  for (int round = 0; round < 2; ++round) {
    await_both("single");
    net->run(0, "ip address add 10.0.1.1/24 dev rail1");
    await_both("symmetric");
    net->run(0, "ip address delete 10.0.1.1/24 dev rail1");
    await_link(pair->a, second, "down");
    EXPECT_THAT(link_from(pair->a, second).at("last_down_reason").get<std::string>(),
                HasSubstr("its address"));
  }
  pair->await_progress();
}

TEST_F(rails, one_on_another_subnet_is_dialed_only_if_that_is_allowed) {
  for (const std::size_t host : {0U, 1U}) {
    net->run(host, "ip address flush dev rail1");
    net->run(host, "ip address add " + to_string(two_hosts::address(host, 1)) + "/32 dev rail1");
    net->run(host, "ip route add 10.0.1.0/24 dev rail1");
  }
  {
    const loaded_pair plain{net->options(0), net->options(1)};
    plain.await_progress();
    wait_for("the peer's rails", [&] { return link_from(plain.a, first)["probes_answered"] > 0; });
    EXPECT_FALSE(eventually([&] { return !link_from(plain.a, second).empty(); },
                            std::chrono::milliseconds{600}));
  }
  pair = std::make_unique<loaded_pair>(net->options(0, {"--dial-subnet", "10.0.1.0/24"}),
                                       net->options(1));
  await_both("symmetric");
}

TEST_F(rails, a_stopped_daemon_causes_no_failover) {
  start({"--peer-timeout", "600000"});
  const auto before = pair->a.counter("links_lost");
  pair->b.process().pause();
  // Well past the probe timeout, in which nothing may happen.
  EXPECT_FALSE(eventually([&] { return pair->a.counter("links_lost") != before; },
                          std::chrono::milliseconds{800}));
  pair->b.process().resume();
  pair->await_progress();
  EXPECT_EQ(pair->a.counter("links_silent") + pair->b.counter("links_silent"), 0U);
}

TEST_F(rails, a_daemon_that_restarts_while_one_is_dead_carries_on_over_the_other) {
  start();
  net->deafen(1, 0);
  pair->a.restart();
  pair->await_progress();
}

} // namespace
} // namespace rdsd::harness
