#include "integration/harness/traffic.hpp"
#include "integration/kernel/kernel_peer.hpp"

namespace rdsd::harness {
namespace {

/// The parameter says whether the port is rdsd's.
struct full_port : kernel_peer, testing::WithParamInterface<bool> {};

INSTANTIATE_TEST_SUITE_P(each, full_port, testing::Bool(),
                         [](const auto& named) { return named.param ? "of_rdsd" : "of_kernel"; });

TEST_P(full_port, holds_its_sender_back_while_another_flows) {
  constexpr std::uint16_t slow_port = 4321;
  constexpr std::size_t size = 8192;
  const bool sends = beside_rdsd != GetParam();
  start();
  const auto quick = open();
  const auto slow = open(slow_port, {.receive_buffer = 64 << 10});
  std::uint64_t accepted = 0;
  for (;; ++accepted) {
    ASSERT_LT(accepted, 64U) << "the port never became congested";
    const int error = sends ? slow.try_send(there(slow_port), random_bytes(accepted, size)) : 0;
    const auto theirs = other->swap(static_cast<std::uint64_t>(error));
    if (error == ENOBUFS || theirs == ENOBUFS)
      break;
    ASSERT_EQ(error, 0);
    exchange(true, quick, port, {1});
  }
  EXPECT_GE(accepted * size, 64U << 10);
  exchange(true, quick, port, {300'000, 0, 300'000});
  if (beside_rdsd)
    home->reset_links();
  exchange(true, quick);
  if (sends) {
    EXPECT_EQ(slow.try_send(there(slow_port), "more"), ENOBUFS);
  }
  other->meet();
  for (std::uint64_t number = 0; !sends && number < accepted; ++number)
    ASSERT_TRUE(slow.receive().payload == random_bytes(number, size));
  transfer(sends, slow, {size}, slow_port);
  exchange(true, slow, slow_port);
}

TEST_F(kernel_peer, what_was_queued_before_a_port_filled_pauses_the_link_and_is_not_lost) {
  constexpr std::uint64_t count = 35; // A congested port takes 32 MiB more.
  constexpr std::size_t size = 1 << 20;
  start();
  const auto socket = open(port, {.send_buffer = 64 << 20, .receive_buffer = 64 << 10});
  exchange(true, socket);
  if (beside_rdsd)
    home->stop();
  other->meet();
  for (std::uint64_t number = 0; !beside_rdsd && number < count; ++number)
    ASSERT_EQ(socket.try_send(there(), random_bytes(number, size)), 0);
  other->meet();
  if (beside_rdsd) {
    home->start();
    home->await_counter("kernel_links_paused", 1);
    for (std::uint64_t number = 0; number < count; ++number)
      ASSERT_TRUE(socket.receive().payload == random_bytes(number, size)) << number;
  }
  other->meet();
  exchange(false, socket);
}

} // namespace
} // namespace rdsd::harness
