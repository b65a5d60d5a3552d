#include "tests/rdma/fake_device.hpp"

#include <gmock/gmock.h>

#include <thread>

namespace rdsd::rdma::test {
namespace {

using namespace std::chrono_literals;

struct rdma_zero_copy : testing::Test, link_pair {
  rdma_zero_copy() : link_pair(make_generous_ring(), make_generous_ring()) {}

  /// Sends `count` payloads from the channel, with 4 bytes before each, as a connection does.
  /// Returns what should arrive.
  std::string send(std::size_t from, std::size_t size, std::size_t count = 1) {
    auto made = data_packet("size");
    const byte_view prefix = made.storage.bytes();
    made.parts.clear();
    made.lenders = {channel};
    std::string whole;
    for (; count > 0; --count, from += size + 8) {
      made.parts.insert(made.parts.end(), {prefix, channel->bytes().subspan(from, size)});
      whole += "size" + channel->text.substr(from, size);
    }
    made.size = whole.size();
    receipt = track(made);
    a.send(std::move(made));
    return whole;
  }

  void expect_arrival(const std::string& whole) {
    run_until_idle();
    EXPECT_TRUE(std::exchange(b.received, {}) == std::vector{whole});
  }

  /// The client writes over its channel as soon as it may.
  void run_with_an_eager_client() {
    while (!receipt.expired())
      for (std::size_t kind = 0; kind < step_kinds && !receipt.expired(); ++kind)
        step(kind);
    EXPECT_EQ(channel.use_count(), 1);
    std::ranges::fill(channel->text, '!');
  }

  std::shared_ptr<text_lender> channel = std::make_shared<text_lender>(pattern(3 * window_bytes));
  std::weak_ptr<void> receipt;
  packet_sender& sender = a.pipe->sender();
};

TEST_F(rdma_zero_copy, no_borrowed_byte_is_copied_even_where_a_window_ends) {
  for (const std::size_t size : {4096U, 16'000U, 100'000U}) {
    const auto count = 400'000 / size;
    expect_arrival(send(window_bytes - 10'000, size, count));
    EXPECT_EQ(std::exchange(a.zero_copy_bytes, 0), size * count) << size;
  }
  EXPECT_EQ(a.windows->take_registrations(), 3U);
  for (const auto& chain : a.queue->chains)
    for (const auto& each : chain)
      for (const auto& [bytes, key] : each.pieces())
        if (key > 1) { // The fake numbers its windows from 2.
          EXPECT_GE(bytes.data(), &channel->bytes()[(key - 2) * window_bytes]);
          EXPECT_LE(&bytes.back(), &channel->bytes()[(key - 1) * window_bytes - 1]);
        }
}

TEST_F(rdma_zero_copy, a_device_that_gathers_few_pieces_has_the_rest_copied) {
  for (a.queue->piece_limit = 1; a.queue->piece_limit < max_send_pieces; ++a.queue->piece_limit) {
    expect_arrival(send(window_bytes - 50'000, 4096, 30));
    expect_arrival(send(window_bytes - 50'000, 100'000));
    EXPECT_EQ(std::exchange(a.zero_copy_bytes, 0) > 0, a.queue->piece_limit > 1);
  }
}

TEST_F(rdma_zero_copy, what_the_budget_has_no_window_for_is_copied) {
  ASSERT_TRUE(a.window_budget->take(a.window_budget->cap_bytes() / 4 * 3 - window_bytes));
  expect_arrival(send(window_bytes - 30'000, 100'000));
  EXPECT_EQ(a.zero_copy_bytes, 30'000U);
}

TEST_F(rdma_zero_copy, the_receipt_is_held_until_the_device_has_read_the_last_byte) {
  const auto whole = send(0, 100'000);
  EXPECT_EQ(sender.queued_bytes(), 0U);
  run_with_an_eager_client();
  expect_arrival(whole);
}

TEST_F(rdma_zero_copy, a_recall_copies_what_waits_and_awaits_what_is_posted) {
  const auto whole = send(0, max_packet_bytes - 4);
  const auto posted = a.zero_copy_bytes;
  ASSERT_GT(sender.queued_bytes(), 0U);
  EXPECT_FALSE(sender.recall_deadline());
  sender.return_borrowed(a.now);
  sender.return_borrowed(a.now + 100ms);
  EXPECT_EQ(sender.recall_deadline(), a.now + recall_timeout);
  run_with_an_eager_client();
  EXPECT_FALSE(sender.recall_deadline());
  expect_arrival(whole);
  EXPECT_EQ(a.zero_copy_bytes, posted);
}

TEST_F(rdma_zero_copy, a_recall_does_not_wait_for_a_peer_that_grants_no_credits) {
  std::string whole;
  do {
    whole = send(0, 100'000);
    while (a.transmit_to(b))
      a.complete();
  } while (sender.queued_bytes() == 0);
  sender.return_borrowed(a.now);
  EXPECT_TRUE(receipt.expired());
  std::ranges::fill(channel->text, '!');
  run_until_idle();
  EXPECT_TRUE(b.received.back() == whole);
}

TEST_F(rdma_zero_copy, a_failed_link_stops_the_device_before_it_gives_anything_back) {
  send(0, 100'000);
  const std::weak_ptr<lender> closed_socket = std::exchange(channel, nullptr);
  a.windows->shed();
  a.queue->before_stop = [&] {
    EXPECT_FALSE(receipt.expired() || closed_socket.expired() || a.windows->is_empty());
  };
  a.queues->halt(a.now);
  EXPECT_TRUE(receipt.expired() && closed_socket.expired());
  a.windows->sweep();
  EXPECT_EQ(a.window_budget->used_bytes(), 0U);
}

struct rdma_windows : testing::Test {
  std::shared_ptr<const window> find(std::size_t index) {
    return windows->find({bytes, life}, &bytes.at(index * window_bytes));
  }

  std::vector<std::byte> bytes{4 * window_bytes};
  std::shared_ptr<int> life = std::make_shared<int>();
  std::shared_ptr<memory_budget> budget = make_budget(4 * window_bytes);
  std::shared_ptr<channel_windows> windows = make_windows(budget);
};

TEST_F(rdma_windows, a_new_channel_at_the_address_of_a_closed_one_is_registered_afresh) {
  const auto key = find(0)->key;
  EXPECT_EQ(find(0)->key, key);
  life = std::make_shared<int>();
  EXPECT_NE(find(0)->key, key);
  EXPECT_EQ(budget->used_bytes(), window_bytes);
}

TEST_F(rdma_windows, idle_ones_go_and_those_in_use_stay) {
  const auto held = find(0);
  find(1);
  for (unsigned i = 0; i <= window_idle_sweeps; ++i) {
    EXPECT_TRUE(find(2));
    EXPECT_EQ(budget->used_bytes(), 3 * window_bytes);
    windows->sweep();
  }
  EXPECT_EQ(budget->used_bytes(), 2 * window_bytes);
  EXPECT_EQ(windows->take_registrations(), 3U);
}

TEST_F(rdma_windows, they_leave_a_quarter_to_links_and_make_way_when_that_is_used) {
  EXPECT_TRUE(find(0) && find(1) && find(2));
  EXPECT_FALSE(find(3));
  ASSERT_TRUE(budget->take(window_bytes));
  windows->sweep();
  EXPECT_EQ(budget->free_bytes(), window_bytes);
}

TEST_F(rdma_windows, a_device_that_refuses_is_not_asked_for_every_fragment) {
  int attempts = 0;
  windows = std::make_shared<channel_windows>(budget, [&](byte_view /*bytes*/) -> result<window> {
    ++attempts;
    return failure{ENOMEM, "no"};
  });
  for (int i = 0; i < 5000; ++i)
    EXPECT_FALSE(find(0));
  EXPECT_EQ(attempts, 2);
  EXPECT_EQ(budget->used_bytes(), 0U);
}

TEST(rdma_memory_budget, threads_that_race_for_it_get_the_cap_between_them) {
  const auto budget = make_budget(100'000);
  std::array<std::size_t, 2> taken{};
  const auto take_all = [&](std::size_t& count) {
    while (budget->take(1))
      ++count;
  };
  std::thread other{take_all, std::ref(taken[0])};
  take_all(taken[1]);
  other.join();
  EXPECT_EQ(taken[0] + taken[1], 100'000U);
}

} // namespace
} // namespace rdsd::rdma::test
