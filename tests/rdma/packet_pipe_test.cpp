#include "tests/rdma/fake_device.hpp"

#include <gmock/gmock.h>

#include <random>

namespace rdsd::rdma::test {
namespace {

std::vector<std::string> starting_with(char mark, std::vector<std::string> packets) {
  std::erase_if(packets, [&](const auto& each) { return each[0] != mark; });
  return packets;
}

void expect_same_in_each_strand(const std::vector<std::string>& sent, const link_end& receiver) {
  EXPECT_FALSE(receiver.error);
  for (const char mark : {'c', 'd'})
    EXPECT_TRUE(starting_with(mark, sent) == starting_with(mark, receiver.received)) << mark;
}

/// An end whose ring is empty must have a refill on its way, or completions that will cause one.
void expect_refill_if_empty(link_end& end) {
  if (!end.side->queue->posted.empty())
    return;
  while (end.complete()) {
  }
  EXPECT_TRUE(end.side->is_refill_wanted);
}

// Each seed gives every kind of step its own speed, so that some party lags far behind.
TEST(rdma_pipe, saturated_ends_with_tiny_rings_never_deadlock_whoever_wins_each_race) {
  for (std::uint32_t seed = 0; seed < 200 && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message{} << "seed " << seed);
    std::mt19937 random{seed};
    link_pair link{make_pool(seed % 3 == 0 ? slab_bytes : 32 * slab_bytes),
                   seed % 3 == 2 ? 62 : seed / 3 % 6};
    link.a.queue->inline_limit = seed % 5 == 0 ? 0 : max_inline_bytes;
    std::array<double, link_pair::step_kinds + 2> speeds{};
    for (auto& each : speeds)
      each = 1 << random() % 6;
    std::discrete_distribution<std::size_t> pick{speeds.begin(), speeds.end()};

    std::array<std::vector<std::string>, 2> sent;
    for (int i = 0; i < 2000; ++i) {
      const auto kind = pick(random);
      if (kind < link_pair::step_kinds) {
        link.step(kind);
      } else if (sent.at(kind % 2).size() < 100) {
        const bool control = random() % 4 == 0;
        const auto size = random() % 8 == 0 ? random() % (3 * full) : random() % 400;
        const auto& bytes = sent.at(kind % 2).emplace_back(
            (control ? 'c' : 'd') + pattern(size, static_cast<std::uint32_t>(i)));
        (kind % 2 == 0 ? link.a : link.b).send((control ? control_packet : data_packet)(bytes));
      }
      if (seed % 2 == 0)
        expect_refill_if_empty(link.b);
    }
    link.run_until_idle();
    expect_same_in_each_strand(sent[0], link.b);
    expect_same_in_each_strand(sent[1], link.a);
  }
}

TEST(rdma_pipe, credits_come_back_in_batches_and_then_both_ends_fall_silent) {
  link_pair link{make_pool(), 16};
  for (int i = 0; i < 400; ++i)
    link.a.send(data_packet("x"));
  link.run_until_idle();
  EXPECT_EQ(link.b.received.size(), 400U);
  EXPECT_LE(link.b.fragments_sent * 4, link.a.fragments_sent);
  EXPECT_LE(link.a.fragments_sent, 400 + link.b.fragments_sent / 4);
}

TEST(rdma_pipe, packets_of_every_size_around_a_fragment_boundary_arrive_intact) {
  link_pair link;
  for (const std::size_t size :
       std::vector<std::size_t>{1, full - 1, full, full + 1, 2 * full, max_packet_bytes}) {
    link.a.send(data_packet(pattern(size)));
    link.a.send(control_packet(pattern(size)));
    link.run_until_idle();
    EXPECT_TRUE(std::exchange(link.b.received, {}) == std::vector(2, pattern(size))) << size;
  }
}

TEST(rdma_pipe, a_break_at_any_fragment_boundary_delivers_whole_packets_only_and_frees_all) {
  const std::vector packets{pattern(3 * full, 1), pattern(1, 2), pattern(2 * full + 1, 3)};
  constexpr std::array<std::size_t, 8> whole_after{0, 0, 0, 1, 2, 2, 2, 3};
  const auto pool = make_pool();
  for (std::size_t boundary = 0; boundary < whole_after.size(); ++boundary) {
    SCOPED_TRACE(boundary);
    std::optional<link_pair> link{pool};
    for (const auto& each : packets)
      link->a.send(data_packet(each));
    while (link->a.fragments_sent < boundary)
      ASSERT_TRUE(link->a.transmit_to(link->b) && link->b.complete());
    auto delivered = link->b.received;
    EXPECT_EQ(delivered.size(), whole_after.at(boundary));
    link.reset();
    EXPECT_EQ(pool->in_use(), 0U);

    link.emplace(pool);
    for (const auto& each : std::span{packets}.subspan(delivered.size()))
      link->a.send(data_packet(each));
    link->run_until_idle();
    delivered.insert(delivered.end(), link->b.received.begin(), link->b.received.end());
    EXPECT_TRUE(delivered == packets);
  }
}

TEST(rdma_pipe, traffic_goes_on_at_the_memory_cap_and_speeds_up_by_itself_afterwards) {
  const auto pool = make_pool(32 * slab_bytes);
  link_pair link{pool, 16};
  const auto rest = pool->free_bytes() / buffer_bytes;
  auto hog = open_account(pool, {rest, rest});
  const auto longest_chain = [&] {
    link.a.queue->chains.clear();
    link.a.send(data_packet(pattern(max_packet_bytes)));
    link.run_until_idle();
    EXPECT_EQ(std::exchange(link.b.received, {}).size(), 1U);
    return std::ranges::max(link.a.queue->chains, {}, &std::vector<send_request>::size).size();
  };
  EXPECT_EQ(longest_chain(), 1U);
  hog.reset();
  EXPECT_GE(longest_chain(), 8U);
}

TEST(rdma_pipe, a_refill_that_was_asked_for_before_the_shutdown_posts_nothing) {
  link_pair link{make_pool(), 8};
  link.a.send(data_packet(pattern(4 * full)));
  while (!link.b.side->is_refill_wanted)
    ASSERT_TRUE(link.a.transmit_to(link.b) && link.b.complete());
  link.b.queues->halt(link.b.now);
  EXPECT_EQ(*link.b.side->pool->refill(), 0U);
}

TEST(rdma_teardown, no_buffer_goes_back_before_the_device_lets_go) {
  link_pair link{make_generous_ring(), make_generous_ring()};
  link.a.send(data_packet(pattern(max_packet_bytes)));
  const auto& pool = *link.a.side->memory;
  const auto posted = pool.in_use();
  std::vector<std::size_t> at_stop;
  link.a.queue->before_stop = [&] { at_stop.push_back(pool.in_use()); };
  link.a.queues.reset();
  EXPECT_THAT(at_stop, testing::ElementsAre(posted));
  EXPECT_EQ(posted - pool.in_use(), data_slots);
}

TEST(rdma_teardown, buffers_that_the_device_does_not_let_go_of_are_never_used_again) {
  const auto pool = make_pool();
  std::size_t in_the_device = 0;
  {
    link_pair link{make_ring(pool), make_ring()};
    link.a.send(data_packet(pattern(max_packet_bytes)));
    link.a.queue->releases_on_stop = false;
    in_the_device = link.a.side->pool->size() + link.b.offer.credits;
  }
  EXPECT_EQ(pool->in_use(), in_the_device);

  link_pair next{pool};
  next.a.send(data_packet(pattern(full)));
  next.run_until_idle();
  EXPECT_EQ(next.b.received.size(), 1U);
}

} // namespace
} // namespace rdsd::rdma::test
