// The events that only RDMA raises.
#include "integration/harness/client.hpp"
#include "tests/rdma/soft_roce.hpp"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <deque>

namespace rdsd::harness {
namespace {

node_options over_rdma_at(std::size_t index, std::vector<std::string> flags = {}) {
  return {.addresses = {rdma::test::rdma_address(index)},
          .transport = "rdma",
          .flags = std::move(flags)};
}

TEST(rdma_events, log_a_wait_for_credits) {
  const node a{over_rdma_at(0, {"--peer-timeout", "60000"})};
  const node b{over_rdma_at(1)};
  const client sender{a};
  const client receiver{b};
  sender.send(receiver.name(), "first");
  ASSERT_EQ(sender.flush(), 0);

  b.process().pause(); // Its device still takes what it has buffers for.
  const auto before = a.counter("rdma_sends");
  sender.send(receiver.name(), std::string(2U << 20, 'x'));
  a.await_counter("rdma_sends", before + 1);
  const auto paused_at = std::chrono::steady_clock::now();
  a.await_counter("probes_sent", a.counter("probes_sent") + 1);
  const auto paused_for = std::chrono::steady_clock::now() - paused_at;
  b.process().resume();
  ASSERT_EQ(sender.flush(), 0);

  wait_for("the stall to be logged", [&] {
    const auto status = a.status();
    return std::ranges::any_of(status.at("congestion_log"), [&](const nlohmann::json& each) {
      return each.at("of") == "credits" && each.at("remote") == to_string(b.address()) &&
             std::chrono::microseconds{each.at("longest_us").get<std::int64_t>()} > paused_for / 2;
    });
  });
}

TEST(rdma_events, warn_that_buffers_are_low_before_a_link_is_refused) {
  const node small{over_rdma_at(0, {"--rdma-memory", "1"})};
  std::deque<node> peers;
  while (!small.status().at("first_errors").contains("pool_low") && peers.size() < 20) {
    const client caller{peers.emplace_back(over_rdma_at(peers.size() + 1))};
    caller.send(small.at(0), "");
    ASSERT_EQ(caller.flush(), 0);
  }
  const std::string text = small.status().at("first_errors").at("pool_low").at("text");
  EXPECT_NE(text.find("KiB are in use"), std::string::npos) << text;
}

} // namespace
} // namespace rdsd::harness
