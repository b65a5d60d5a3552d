// The congestion that only RDMA has.
#include "integration/harness/client.hpp"
#include "tests/rdma/soft_roce.hpp"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <algorithm>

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
  // The datagram's age is the daemon's own measure of how long nothing has left.
  constexpr std::uint64_t stall_us = 300'000;
  std::uint64_t sends = 0;
  std::uint64_t age_at_last_send = 0;
  wait_for("the credits to run out", [&] {
    const auto status = a.status();
    const std::uint64_t age = status.at("backlog").at("oldest_unacknowledged_us");
    const std::uint64_t sends_now = status.at("counters").at("rdma_sends");
    if (std::exchange(sends, sends_now) != sends_now)
      age_at_last_send = age;
    return age > age_at_last_send + stall_us;
  });
  b.process().resume();
  ASSERT_EQ(sender.flush(), 0);

  wait_for("the stall to be logged", [&] {
    const auto status = a.status();
    return std::ranges::any_of(status.at("congestion_log"), [&](const nlohmann::json& each) {
      return each.at("of") == "credits" && each.at("remote") == to_string(b.address()) &&
             each.at("longest_us") > stall_us / 2;
    });
  });
}

} // namespace
} // namespace rdsd::harness
