#include "integration/harness/verdict.hpp"
#include "integration/kernel/kernel_peer.hpp"

#include <span>

namespace rdsd::harness {
namespace {

struct only_over_rdma : kernel_peer {
  /// The TOS of each connection to rdsd that the kernel has up.
  std::multiset<int> kernel_connections(const test_socket& socket) const {
    std::array<rds_info_connection, 128> all{};
    socklen_t size = sizeof all;
    checked(::getsockopt(socket.fd(), SOL_RDS, RDS_INFO_CONNECTIONS, all.data(), &size),
            "cannot list the kernel's connections");
    std::multiset<int> found;
    for (const auto& each : std::span{all}.first(size / sizeof all[0]))
      if (ip_address::from(in_addr{each.faddr}) == addresses.other() &&
          (each.flags & RDS_INFO_CONNECTION_FLAG_CONNECTED) != 0)
        found.insert(each.tos);
    return found;
  }
};

TEST_F(only_over_rdma, each_tos_has_a_link_of_its_own_within_the_locked_memory_limit) {
  start();
  const auto plain = open();
  exchange(true, plain);
  for (const int tos : {4, 8, 33, 128, 255}) {
    const auto number = static_cast<std::uint16_t>(port + tos);
    exchange(tos % 8 == 0, open(number, {.tos = static_cast<std::uint8_t>(tos)}), number);
  }
  await_links("class", {"0", "4", "8", "33", "128", "255"});
  if (!beside_rdsd) {
    EXPECT_EQ(kernel_connections(plain), (std::multiset{0, 4, 8, 33, 128, 255}));
  }
}

TEST_F(only_over_rdma, a_kernel_that_was_rejected_for_lack_of_memory_comes_back) {
  constexpr int classes = 6;
  start({"--rdma-memory", "1"});
  std::deque<test_socket> sockets;
  for (int tos = 0; tos < classes; ++tos) {
    const auto number = static_cast<std::uint16_t>(port + tos);
    sockets.push_back(open(number, {.tos = static_cast<std::uint8_t>(tos)}));
    if (!beside_rdsd)
      sockets.back().send(there(number), "patient");
  }
  if (beside_rdsd) {
    home->await_counter("links_rejected", 2 * classes);
    EXPECT_LT(links("class").size(), std::size_t{classes});
    home->stop();
    home->options().flags = options_with({}).flags;
    home->start();
    for (const auto& each : sockets)
      EXPECT_EQ(each.receive().payload, "patient");
  }
  other->meet(); // Closing a kernel's socket cancels what it has sent.
}

TEST_F(only_over_rdma, a_kernel_that_is_set_to_use_credits_does_without) {
  if (!beside_rdsd)
    write_file("/proc/sys/net/rds/ib/flow_control", "1");
  start();
  const std::vector<std::size_t> sizes{1 << 20, 100};
  exchange(true, open(), port, sizes);
  exchange(false, open(port + 1, {.tos = 1}), port + 1, sizes);
}

TEST_F(only_over_rdma, the_kernel_gets_its_send_buffer_back_with_nothing_to_carry_the_acks) {
  start();
  const auto socket = open(port, {.send_buffer = 16 << 10});
  transfer(!beside_rdsd, socket, std::vector<std::size_t>(40, 12'000));
}

TEST_F(only_over_rdma, what_a_stopped_node_delivered_is_not_sent_to_one_that_starts_afresh) {
  start();
  std::optional socket{open()};
  transfer(!beside_rdsd, *socket, {1, 2, 3});
  if (beside_rdsd) {
    home->stop();
    socket.reset();
    home->lose_state();
    addresses.cut(); // Until there is a socket to show a repeat.
    home->start();
    socket.emplace(open());
    addresses.heal();
  } else {
    other->meet();
  }
  exchange(false, *socket);
}

TEST_F(only_over_rdma, an_idle_link_to_a_silent_kernel_ends) {
  start({"--probe-interval", "300"});
  const auto socket = open();
  exchange(true, socket);
  if (beside_rdsd) {
    // The kernel takes the pulses in its stride.
    const auto lost_before = home->counter("links_lost");
    home->await_counter("rdma_sends", home->counter("rdma_sends") + 3);
    EXPECT_EQ(home->counter("links_lost"), lost_before);
    addresses.cut();
  }
  await_links("id", {});
  if (beside_rdsd)
    addresses.heal();
  exchange(true, socket);
}

TEST_F(only_over_rdma, a_node_beside_the_kernels_rds_says_once_that_the_port_is_taken) {
  if (beside_rdsd)
    return;
  auto options = options_with({});
  options.transport = "rdma";
  home.emplace(std::move(options));
  shell("ip link add spare up type dummy; ip link delete spare"); // It looks at its rails again.
  home->await_column("rails", "rdma", {"true"});
  const auto log = home->log();
  constexpr std::string_view complaint = "no RDMA links from kernels";
  EXPECT_NE(log.find(complaint), std::string::npos) << log;
  EXPECT_EQ(log.find(complaint), log.rfind(complaint)) << log;
  EXPECT_LT(log.find("is ready"), log.find(complaint)) << log;
}

TEST_F(only_over_rdma, a_tos_is_dropped_towards_a_kernel_that_has_only_tcp) {
  if (!beside_rdsd) {
    unload_module("rds_rdma");
    shell("modprobe rds_tcp");
  }
  start({"--peer-timeout", "3000"});
  exchange(true, open(port, {.tos = beside_rdsd ? std::uint8_t{8} : std::uint8_t{0}}));
  await_links("transport", {"tcp"});
  if (beside_rdsd) {
    EXPECT_EQ(home->counter("datagrams_in_doubt"), 0U);
  }
}

struct also_over_rdma : either_order {};

INSTANTIATE_TEST_SUITE_P(each, also_over_rdma, testing::Bool(), either_order::name);

TEST_P(also_over_rdma, a_kernel_with_both_transports_is_served_on_each) {
  if (!beside_rdsd)
    shell("modprobe rds_tcp");
  start();
  const auto chooses_rdma = open();
  exchange(true, chooses_rdma);
  std::optional insists_on_tcp{open(port + 1, {.kernel_transport = RDS_TRANS_TCP})};
  for (const bool rdsd_first : {false, true}) {
    exchange(rdsd_first, *insists_on_tcp, port + 1);
    exchange(rdsd_first, chooses_rdma);
  }
  await_links("transport", {"rdma", "tcp"});
  const auto lost_before = beside_rdsd ? home->counter("links_lost") : 0;
  other->meet();
  if (beside_rdsd)
    home->await_counter("links_lost", lost_before + 1);
  else
    reset_kernel_tcp_links();
  // With nothing to send, whoever has the lower address calls again.
  await_links("transport", {"rdma", "tcp"});
  exchange(false, *insists_on_tcp, port + 1);
  insists_on_tcp.reset();
  if (!beside_rdsd)
    unload_module("rds_tcp");
  await_links("transport", {"rdma"});
  exchange(true, chooses_rdma);
}

} // namespace
} // namespace rdsd::harness
