// Delivery while nothing goes wrong.
#include "integration/harness/cluster.hpp"

#include <gtest/gtest.h>

#include <list>

namespace rdsd::harness {
namespace {

constexpr size_mix up_to_300_kb{.rare_most = 300'000};

/// Empty and tiny, and around each power of two, where pages, buffers and fragments end.
std::vector<std::size_t> telling_sizes() {
  std::vector<std::size_t> sizes{0, 1, 2, 3};
  for (std::size_t power = 8; power <= volume(4U << 20, 256U << 10); power *= 2)
    sizes.insert(sizes.end(), {power - 1, power, power + 1});
  sizes.insert(sizes.end(), {1'000'003, 0, RDSD_MAX_DATAGRAM, 1});
  return sizes;
}

TEST(delivery, every_size_up_to_16_mib_arrives_byte_for_byte) {
  cluster net{2};
  const client sender{net[0]};
  const client receiver{net[1]};
  sender.set_option(SOL_SOCKET, SO_SNDBUF, RDSD_MAX_DATAGRAM);
  const background sending{[&] {
    for (const auto size : telling_sizes())
      sender.send(receiver.name(), random_bytes(size, size));
    EXPECT_EQ(sender.flush(), 0);
  }};
  for (const auto size : telling_sizes()) {
    const auto [payload, from] = receiver.receive();
    ASSERT_EQ(payload.size(), size);
    ASSERT_TRUE(payload == random_bytes(size, size)) << size << " bytes";
    ASSERT_EQ(from, sender.name());
  }
}

TEST(delivery, a_long_stream_arrives_once_and_in_order) {
  const auto count = volume(200'000, 3000);
  cluster net{2};
  numbered_client sender{net[0], up_to_300_kb};
  numbered_client receiver{net[1], up_to_300_kb};
  background sending{[&] { sender.send_next(receiver.name(), count); }};
  receiver.receive_next(count);
  sending.finish();
  EXPECT_EQ(sender.flush(), 0);
  EXPECT_EQ(sender.backlog().acknowledged, count);
  EXPECT_FALSE(receiver.try_receive());
  EXPECT_EQ(net[0].counter("datagrams_acknowledged"), count);
  EXPECT_EQ(net[1].counter("datagrams_delivered"), count);
  EXPECT_EQ(net[0].counter("links_lost"), 0U);
}

TEST(delivery, requests_and_replies_take_turns) {
  const auto count = volume(1000, 200);
  cluster net{2};
  numbered_client asker{net[0]};
  numbered_client answerer{net[1]};
  const background answering{[&] {
    for (std::size_t i = 0; i < count; ++i) {
      answerer.receive_next();
      answerer.send_next(asker.name());
    }
  }};
  for (std::size_t i = 0; i < count; ++i) {
    asker.send_next(answerer.name());
    asker.receive_next();
  }
  EXPECT_EQ(asker.flush(), 0);
  EXPECT_GT(net[1].counter("acks_piggybacked"), 0U);
}

TEST(delivery, a_lone_datagram_is_acknowledged_without_a_flush) {
  cluster net{2};
  const client sender{net[0]};
  const client receiver{net[1]};
  sender.send(receiver.name(), "alone");
  EXPECT_TRUE(eventually([&] { return sender.backlog().acknowledged == 1; }));
  EXPECT_TRUE(receiver.try_receive()) << "acknowledged means that it is in the socket";
}

/// Each sends `count` datagrams to each, itself included.
void exchange_among(std::list<numbered_client>& members, std::size_t count) {
  std::vector<endpoint> names;
  for (const auto& each : members)
    names.push_back(each.name());
  std::list<background> threads;
  for (auto& each : members) {
    threads.emplace_back([&] { each.receive_next(count * names.size()); });
    threads.emplace_back([&] {
      for (std::size_t i = 0; i < count * names.size(); ++i)
        each.send_next(names[i % names.size()]);
      EXPECT_EQ(each.flush(), 0);
    });
  }
  threads.clear();
  for (const auto& each : members)
    EXPECT_FALSE(each.try_receive());
}

TEST(delivery, eight_nodes_send_all_to_all_over_one_link_per_pair) {
  cluster net{8};
  std::list<numbered_client> members;
  for (std::size_t i = 0; i < 8; ++i)
    members.emplace_back(net[i], up_to_300_kb);
  exchange_among(members, volume(2000, 40));
  for (std::size_t i = 0; i < 8; ++i) {
    net[i].await_column("peers", "state", std::vector<std::string>(7, "up"));
    EXPECT_EQ(net[i].link_transports().size(), 7U);
  }
}

TEST(delivery, one_connection_carries_all_ports) {
  cluster net{2};
  std::list<numbered_client> members;
  for (std::size_t i = 0; i < 10; ++i)
    members.emplace_back(net[i % 2], up_to_300_kb);
  exchange_among(members, volume(500, 20));
  for (std::size_t i = 0; i < 2; ++i)
    EXPECT_EQ(net[i].column("connections", "remote"), std::vector{to_string(net[1 - i].address())});
}

TEST(delivery, ipv6_nodes_exchange_datagrams_across_a_reset) {
  auto addresses = ipv6_test_addresses(2);
  std::optional<private_network> network;
  if (addresses.empty()) {
    if (!private_network::is_available())
      GTEST_SKIP() << "this user cannot make a network namespace: set RDSD_TEST_ADDRESSES6";
    addresses = {address_of("2001:db8::1"), address_of("2001:db8::2")};
    network.emplace(addresses);
  }
  cluster net{addresses, network ? &*network : nullptr};
  std::list<numbered_client> members;
  members.emplace_back(net[0], up_to_300_kb);
  members.emplace_back(net[1], up_to_300_kb);
  ASSERT_FALSE(members.front().name().address.is_v4());
  exchange_among(members, volume(2000, 100));
  break_link(net[0]);
  exchange_among(members, volume(2000, 100));
}

TEST(delivery, a_ping_is_answered_from_port_0_by_a_node_without_sockets) {
  cluster net{2};
  const client pinger{net[0]};
  for (const std::string_view payload : {"", "a payload is not echoed", ""})
    pinger.send(net[1].at(0), payload);
  for (int i = 0; i < 3; ++i) {
    const auto [payload, from] = pinger.receive();
    EXPECT_EQ(payload, "");
    EXPECT_EQ(from, net[1].at(0));
  }
  EXPECT_EQ(pinger.flush(), 0);
  EXPECT_FALSE(pinger.try_receive());
  EXPECT_EQ(net[1].counter("pings_answered"), 3U);
}

} // namespace
} // namespace rdsd::harness
