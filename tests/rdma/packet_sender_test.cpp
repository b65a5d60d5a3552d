#include "tests/rdma/fake_device.hpp"

#include <gmock/gmock.h>

namespace rdsd::rdma::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::SizeIs;

struct rdma_sender : testing::Test, link_pair {
  rdma_sender() : link_pair(make_generous_ring(), make_generous_ring()) {}

  /// Leaves every data slot busy, and returns the receipt of a packet that waits for one.
  std::weak_ptr<void> fill_data_slots() {
    for (std::size_t i = 0; i < data_slots; ++i)
      a.send(data_packet("filler"));
    auto waiter = data_packet("waiter");
    auto receipt = track(waiter);
    a.send(std::move(waiter));
    return receipt;
  }

  packet_sender& sender = a.pipe->sender();
};

TEST_F(rdma_sender, a_large_packet_goes_in_one_chain_of_which_few_sends_are_signalled) {
  a.send(data_packet(pattern(20 * (buffer_bytes - fragment_header_bytes))));
  ASSERT_THAT(a.queue->chains, ElementsAre(SizeIs(20)));
  std::vector<std::uint64_t> signalled;
  for (const auto& each : a.queue->chains[0])
    if (each.signalled)
      signalled.push_back(each.id);
  EXPECT_THAT(signalled, ElementsAre(7, 15, 19));
}

TEST_F(rdma_sender, a_small_packet_goes_inline_unsignalled_and_takes_no_buffer) {
  const auto before = a.side->memory->in_use();
  a.send(data_packet(pattern(max_inline_bytes - fragment_header_bytes)));
  EXPECT_TRUE(a.queue->chains.back()[0].is_inline);
  EXPECT_FALSE(a.queue->chains.back()[0].signalled);
  EXPECT_EQ(a.side->memory->in_use(), before);

  a.send(data_packet(pattern(max_inline_bytes - fragment_header_bytes + 1)));
  EXPECT_FALSE(a.queue->chains.back()[0].is_inline);
  run_until_idle();
  EXPECT_EQ(a.side->memory->in_use(), before);
}

TEST_F(rdma_sender, a_control_packet_is_held_until_its_send_completes_and_data_is_not) {
  auto data = data_packet("data");
  auto ack = control_packet("ack");
  const auto data_receipt = track(data);
  const auto ack_receipt = track(ack);
  a.send(std::move(data));
  a.send(std::move(ack));
  EXPECT_TRUE(data_receipt.expired());
  while (a.transmit_to(b))
    EXPECT_FALSE(ack_receipt.expired());
  a.complete();
  EXPECT_TRUE(ack_receipt.expired());
}

TEST_F(rdma_sender, control_passes_a_full_send_queue_in_the_middle_of_a_packet) {
  const auto large = pattern(max_packet_bytes);
  a.send(data_packet(large));
  a.send(control_packet("ack"));
  EXPECT_THAT(a.queue->chains, ElementsAre(SizeIs(data_slots), SizeIs(1)));
  run_until_idle();
  EXPECT_TRUE((b.received == std::vector<std::string>{"ack", large}));
}

TEST_F(rdma_sender, control_takes_the_next_credit_before_data_that_has_run_out) {
  for (std::size_t i = 0; i < b.offer.credits + 10U; ++i) {
    a.send(data_packet("data"));
    a.transmit_to(b);
    a.complete();
  }
  ASSERT_GT(sender.queued_bytes(), 0U);
  a.send(control_packet("ack"));
  run_until_idle();
  EXPECT_EQ(b.received.at(b.offer.credits), "ack");
}

TEST_F(rdma_sender, nothing_overtakes_a_control_packet_that_waits) {
  for (std::size_t i = 0; i <= control_slots; ++i)
    a.send(control_packet("ack"));
  a.send(data_packet("data"));
  run_until_idle();
  EXPECT_THAT(b.received, ElementsAre("ack", "ack", "ack", "ack", "ack", "data"));
}

TEST_F(rdma_sender, a_waiter_gets_a_slot) {
  const auto waiter = fill_data_slots();
  EXPECT_FALSE(waiter.expired());
  run_until_idle();
  EXPECT_EQ(b.received.back(), "waiter");
  EXPECT_FALSE(sender.deadline());
}

TEST_F(rdma_sender, a_waiter_is_released_as_soon_as_the_link_fails) {
  const auto waiter = fill_data_slots();
  a.queues->halt(a.now);
  EXPECT_TRUE(waiter.expired());
}

TEST_F(rdma_sender, a_waiters_deadline_moves_only_with_progress) {
  const auto start = a.now;
  fill_data_slots();
  a.now += 3s;
  a.send(data_packet(pattern(max_packet_bytes)));
  EXPECT_EQ(sender.deadline(), start + send_timeout);
  while (!a.complete())
    a.transmit_to(b);
  EXPECT_EQ(sender.deadline(), start + 3s + send_timeout);
}

TEST_F(rdma_sender, a_failed_post_frees_its_slots_and_buffers) {
  const auto before = a.side->memory->in_use();
  auto content = control_packet(pattern(1000));
  const auto receipt = track(content);
  a.queue->refuses_posts = true;
  a.send(std::move(content));
  EXPECT_TRUE(a.error);
  a.queues->halt(a.now);
  EXPECT_TRUE(receipt.expired());
  EXPECT_EQ(a.side->memory->in_use(), before);
}

TEST(rdma_fragment_size, is_no_more_than_the_peers_buffers_take) {
  link_end large{make_ring()};
  link_end small{make_ring()};
  small.offer.buffer_bytes = large.offer.buffer_bytes = 1000 + fragment_header_bytes;
  large.connect(small.offer);
  small.connect(large.offer);
  large.send(data_packet(pattern(3000)));
  while (large.transmit_to(small))
    small.complete();
  EXPECT_EQ(large.fragments_sent, 3U);
  EXPECT_THAT(small.received, ElementsAre(pattern(3000)));
}

} // namespace
} // namespace rdsd::rdma::test
