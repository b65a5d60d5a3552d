#include "integration/harness/key_file.hpp"
#include "integration/kernel/kernel_peer.hpp"

#include <fmt/core.h>

namespace rdsd::harness {
namespace {

struct first_contact : kernel_peer, testing::WithParamInterface<std::tuple<bool, bool, bool>> {
  first_contact() : kernel_peer({std::get<0>(GetParam()), std::get<1>(GetParam())}) {}
};

INSTANTIATE_TEST_SUITE_P(each, first_contact,
                         testing::Combine(testing::Bool(), testing::Bool(), testing::Bool()),
                         [](const auto& named) {
                           return fmt::format("ipv{}_rdsd_{}_{}_first",
                                              std::get<0>(named.param) ? 6 : 4,
                                              std::get<1>(named.param) ? "lower" : "higher",
                                              std::get<2>(named.param) ? "rdsd" : "kernel");
                         });

TEST_P(first_contact, datagrams_of_every_size_and_pings_go_both_ways) {
  start();
  const auto socket = open();
  exchange(std::get<2>(GetParam()), socket, port,
           {5, 0, 1, 48, 4095, 4096, 4097, 8192, 0, 65'537, 1 << 20, 0});
  socket.send(there(0), "");
  const auto pong = socket.receive();
  EXPECT_EQ(pong.from, there(0));
  EXPECT_EQ(pong.payload, "");
  await_links("dialect", {"kernel"});
  await_links("transport", {transport});
}

struct crossing_dials : either_order {};

INSTANTIATE_TEST_SUITE_P(each, crossing_dials, testing::Bool(), either_order::name);

TEST_P(crossing_dials, end_in_one_link) {
  start();
  auto stream = start_stream();
  stream.await_progress();
  EXPECT_EQ(stream.finish(), 0U);
  await_links("transport", {transport});
}

TEST_F(kernel_peer, a_node_with_a_key_lets_it_in_only_once_it_is_listed) {
  const key_file keys;
  start(keys.flags());
  const auto socket = open();
  if (beside_rdsd) {
    socket.send(there(), "held back");
    other->await("a refusal", [&] { return home->counter("addresses_refused") > 0; });
    EXPECT_EQ(home->counter("links_established"), 0U);
    home->options() = options_with(keys.flags({"--kernel-peer", to_string(addresses.other())}));
    home->restart(SIGTERM);
    EXPECT_EQ(socket.flush(), 0);
  } else {
    (void)socket.try_send(there(0), ""); // It makes the kernel dial.
    while (socket.receive().payload != "held back")
      continue;
  }
  await_links("dialect", {"kernel"});
}

TEST_F(kernel_peer, success_is_reported_only_once_the_kernel_has_the_datagram) {
  start();
  const auto socket = open();
  const auto expect_there_already = [&](const std::string& payload) {
    other->meet();
    if (!beside_rdsd) {
      EXPECT_EQ(socket.try_receive().value_or(received_datagram{}).payload, payload);
    }
    other->meet();
  };
  if (beside_rdsd)
    run_tool({"rds-send", to_string(there()), "first"});
  expect_there_already("first");
  if (beside_rdsd) {
    run_tool({"rdsctl", "ping", "--count", "1", "--timeout", "60", to_string(addresses.other())});
    addresses.cut();
    socket.send(there(), "second");
    EXPECT_EQ(socket.flush(1000), ETIMEDOUT);
  }
  expect_there_already("");
  if (beside_rdsd) {
    addresses.heal();
    EXPECT_EQ(socket.flush(), 0);
  }
  expect_there_already("second");
}

} // namespace
} // namespace rdsd::harness
