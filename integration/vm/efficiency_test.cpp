#include "integration/harness/cluster.hpp"
#include "tests/rdma/soft_roce.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <thread>

// What real daemons ask of the device, in counts that do not depend on its speed.
namespace rdsd::harness {
namespace {

using rdma::test::device_counter;
using testing::Ne;

constexpr std::size_t mebibyte = std::size_t{1} << 20;
constexpr size_mix large{64 << 10, 64 << 10};

/// By the kernel's count.
std::size_t pinned_bytes(const node& daemon) {
  return memory_bytes(daemon.process().pid(), "VmPin");
}

/// Waits until nothing is pinned but the receive buffers, and the slab with a link's send buffer.
void await_least_pinned(const node& daemon) {
  wait_for("all that is not needed to be unpinned",
           [&] { return pinned_bytes(daemon) == 2 * mebibyte + mebibyte / 4; });
}

void stream(numbered_client& sender, numbered_client& receiver, std::size_t count) {
  background receiving{[&] { receiver.receive_next(count); }};
  sender.send_next(receiver.name(), count);
  receiving.finish();
  EXPECT_EQ(sender.flush(), 0);
}

TEST(rdma_efficiency, small_datagrams_that_pile_up_share_work_requests_and_doorbells) {
  constexpr std::size_t count = 5000;
  cluster nodes{2};
  numbered_client sender{nodes[0], {64, 64}};
  numbered_client receiver{nodes[1], {64, 64}};
  stream(sender, receiver, 1);
  const auto before = nodes[0].status().at("counters");
  const auto seen_by_device = device_counter("rdma_recvs");

  nodes[0].process().pause();
  sender.send_next(receiver.name(), count);
  nodes[0].process().resume();
  receiver.receive_next(count);
  ASSERT_EQ(sender.flush(), 0);

  const auto after = nodes[0].status().at("counters");
  const auto spent = [&](const char* name) {
    return after.at(name).get<std::size_t>() - before.at(name).get<std::size_t>();
  };
  EXPECT_LE(spent("rdma_sends") * 150, count);
  EXPECT_LE((device_counter("rdma_recvs") - seen_by_device) * 100, count);
  EXPECT_LE(spent("rdma_doorbells") * 3, spent("rdma_sends"));
  EXPECT_LE(spent("rdma_sends_signalled") * 2, spent("rdma_sends"));
}

TEST(rdma_efficiency, large_payloads_leave_the_channel_without_a_copy) {
  cluster nodes{2};
  std::size_t payload = 0;
  for (const std::size_t size : {std::size_t{4096}, large.most, mebibyte / 4}) {
    numbered_client sender{nodes[0], {size, size}};
    numbered_client receiver{nodes[1], {size, size}};
    sender.set_option(SOL_SOCKET, SO_SNDBUF, 256 << 10);
    stream(sender, receiver, 4 * mebibyte / size);
    payload += 4 * mebibyte;
    // The few last bytes of a packet may go inline.
    EXPECT_GE(nodes[0].counter("rdma_bytes_zero_copy"), payload - payload / 200) << size;
  }
  EXPECT_LT(nodes[0].counter("rdma_bytes_copied") * 100, payload);
  EXPECT_LE(nodes[0].counter("rdma_channel_registrations"), 12U);
}

TEST(rdma_efficiency, what_does_not_fit_the_memory_cap_is_copied) {
  cluster nodes{2, {"--rdma-memory", "2"}};
  numbered_client sender{nodes[0], {2 * mebibyte, 2 * mebibyte}};
  numbered_client receiver{nodes[1], {2 * mebibyte, 2 * mebibyte}};
  stream(sender, receiver, 2);
  EXPECT_GT(nodes[0].counter("rdma_bytes_copied"), mebibyte);
  EXPECT_LE(pinned_bytes(nodes[0]), 2 * mebibyte);
}

// Each new channel is likely to be mapped where the last one was.
TEST(rdma_efficiency, killed_senders_lose_nothing_and_leave_no_channel_registered) {
  cluster nodes{2};
  numbered_client receiver{nodes[1], large};
  for (std::uint16_t port = 5000; port < 5003; ++port) {
    child_process sender{"sender", [&] {
                           numbered_client socket{nodes[0], large, port};
                           socket.send_next(receiver.name(), 16);
                           raise(SIGKILL);
                         }};
    EXPECT_EQ(sender.wait(), 128 + SIGKILL);
    receiver.receive_next(16);
    nodes[0].await_column("sockets", "id", {});
  }
  EXPECT_GT(nodes[0].counter("rdma_bytes_zero_copy"), large.most * 47);

  numbered_client last{nodes[0], large};
  stream(last, receiver, 1);
  last.close();
  await_least_pinned(nodes[0]);
}

TEST(rdma_efficiency, after_a_burst_the_daemons_unpin_what_they_borrowed_and_sleep) {
  constexpr std::size_t count = 2000;
  cluster nodes{2};
  numbered_client sender{nodes[0], {1024, 1024}};
  numbered_client receiver{nodes[1], {1024, 1024}};
  stream(sender, receiver, 1);
  const auto before = pinned_bytes(nodes[0]);
  wait_for("a burst to borrow buffers", [&] {
    nodes[0].process().pause();
    sender.send_next(receiver.name(), count);
    nodes[0].process().resume();
    receiver.receive_next(count);
    return pinned_bytes(nodes[0]) > before;
  });
  await_least_pinned(nodes[0]);
  wait_for("three seconds in which neither daemon runs", [&] {
    const auto at_first = nodes[0].cpu_time() + nodes[1].cpu_time();
    std::this_thread::sleep_for(std::chrono::seconds{3});
    return nodes[0].cpu_time() + nodes[1].cpu_time() == at_first;
  });
  stream(sender, receiver, 1);
  EXPECT_EQ(nodes[0].counter("links_lost"), 0U);
}

TEST(rdma_efficiency,
     cancelled_datagrams_arrive_intact_or_not_at_all_though_their_space_is_reused) {
  constexpr std::size_t count = 24;
  cluster nodes{2};
  const client sender{nodes[0]};
  const client receiver{nodes[1]};
  warm_up(sender, receiver);
  sender.enable_events();
  nodes[1].process().pause();
  for (const char mark : {'a', 'b', 'c'}) {
    for (std::size_t i = 0; i < count; ++i)
      sender.send(receiver.name(), std::string(large.most, mark));
    nodes[0].await_counter("rdma_bytes_zero_copy", 1);
    sender.cancel(receiver.name());
    take_outcomes(sender, count);
  }
  nodes[1].process().resume();
  sender.send(receiver.name(), "last");
  const auto arrived = receive_until(receiver, "last");
  EXPECT_THAT(arrived, testing::Not(testing::IsEmpty()));
  char previous = 'a';
  for (const auto& each : arrived) {
    EXPECT_TRUE(each == std::string(large.most, each.at(0)));
    EXPECT_GE(each[0], previous);
    previous = each[0];
  }
}

TEST(rdma_loops, both_carry_links_and_together_they_keep_to_the_cap) {
  const node twofold{{.addresses = {rdma::test::rdma_address(4)},
                      .transport = "rdma",
                      .flags = {"--threads", "2", "--rdma-memory", "3"}}};
  cluster peers{4};
  numbered_client sender{twofold, large};
  numbered_client receiver{twofold, large};
  std::deque<numbered_client> others;
  for (std::size_t i = 0; i < 4; ++i) {
    auto& other = others.emplace_back(peers[i], large);
    // Each loop gets a link that it dials and one that the first loop accepts for it.
    i < 2 ? stream(sender, other, 1) : stream(other, receiver, 1);
  }
  {
    std::deque<background> streams;
    for (auto& other : others) {
      streams.emplace_back([&] { other.send_next(receiver.name(), 16); });
      streams.emplace_back([&] { other.receive_next(16); });
    }
    streams.emplace_back([&] { receiver.receive_next(64); });
    for (int round = 0; round < 16; ++round)
      for (auto& other : others)
        sender.send_next(other.name());
  }
  EXPECT_LE(pinned_bytes(twofold), 3 * mebibyte);
  EXPECT_GT(pinned_bytes(twofold), 3 * mebibyte / 2);
  EXPECT_EQ(twofold.counter("links_lost"), 0U);
  for (const auto* work : {"rdma_sends", "rdma_completions", "rdma_refills"})
    EXPECT_THAT(twofold.column("loops", work), testing::ElementsAre(Ne("0"), Ne("0"))) << work;
}

} // namespace
} // namespace rdsd::harness
