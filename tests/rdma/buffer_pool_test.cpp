#include "tests/rdma/fake_device.hpp"
#include "transport/rdma/verbs/locked_memory.hpp"

#include <gmock/gmock.h>

#include <set>

namespace rdsd::rdma::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr std::size_t mebibyte = std::size_t{1} << 20;

std::vector<buffer> take_all(buffer_account& account) {
  std::vector<buffer> taken;
  while (auto next = account.take())
    taken.push_back(std::move(next));
  return taken;
}

TEST(rdma_buffer_pool, registers_only_what_is_needed_and_never_hands_out_a_buffer_twice) {
  const auto pool = make_pool();
  const auto account = open_account(pool, {2, 40});
  EXPECT_EQ(pool->registered(), 16U);
  const auto taken = take_all(*account);
  std::set<const std::byte*> starts;
  for (const auto& each : taken)
    starts.insert(each.bytes().data());
  EXPECT_EQ(starts.size(), 40U);
  EXPECT_EQ(pool->registered(), 48U);
}

TEST(rdma_buffer_pool, a_greedy_account_leaves_room_for_new_ones) {
  const auto pool = make_pool(64 * buffer_bytes);
  const auto greedy = open_account(pool, {8, 1000});
  const auto hoard = take_all(*greedy);
  EXPECT_EQ(hoard.size(), 8U + (64 - 8) / 4);

  const auto late = open_account(pool, {42, 42});
  EXPECT_FALSE(buffer_account::open(pool, {1, 1}));
  EXPECT_EQ(take_all(*late).size(), 42U);
  EXPECT_EQ(pool->registered(), 64U);
}

TEST(rdma_buffer_pool, accounts_that_keep_asking_come_to_equal_shares) {
  const auto pool = make_pool(64 * buffer_bytes);
  const std::array accounts{open_account(pool, {2, 64}), open_account(pool, {2, 64})};
  std::array<std::vector<buffer>, 2> held;
  for (std::size_t turn = 0; turn < 12; ++turn) {
    held.at(turn % 2).clear();
    held.at(turn % 2) = take_all(*accounts.at(turn % 2));
  }
  EXPECT_EQ(held[0].size(), 12U);
  EXPECT_EQ(held[1].size(), 12U);
}

TEST(rdma_buffer_pool, what_was_borrowed_returns_to_the_budget_after_a_sweep_without_need) {
  const auto budget = make_budget();
  const auto pool = std::make_shared<buffer_pool>(budget, [](std::size_t size) {
    auto memory = std::make_shared<block>(size);
    return result<region>{{memory->bytes(), 1, memory}};
  });
  int requests = 0;
  pool->on_surplus = [&] { ++requests; };
  const auto account = open_account(pool, {1, 64});
  for (int round = 1; round <= 3; ++round) {
    auto taken = take_all(*account);
    std::set<const std::byte*> starts;
    for (const auto& each : taken)
      starts.insert(each.bytes().data());
    EXPECT_EQ(starts.size(), 64U);
    const auto kept = std::move(taken.at(20));
    taken.clear();
    EXPECT_EQ(requests, round);
    EXPECT_TRUE(pool->trim());
    EXPECT_EQ(budget->used_bytes(), 4 * slab_bytes);
    EXPECT_FALSE(pool->trim());
    EXPECT_EQ(budget->used_bytes(), slab_bytes);
    std::ranges::fill(kept.bytes(), std::byte{1});
  }
}

TEST(rdma_buffer_pool, a_refused_registration_ends_lending_but_no_guarantee) {
  auto budget = make_budget();
  int attempts = 0;
  const auto pool = std::make_shared<buffer_pool>(budget, [&](std::size_t size) -> result<region> {
    if (++attempts > 1)
      return failure{ENOMEM, "the kernel said no"};
    auto memory = std::make_shared<block>(size);
    return region{memory->bytes(), 1, memory};
  });
  const auto modest = open_account(pool, {4, 4});
  const auto greedy = open_account(pool, {4, 64});
  const auto hoard = take_all(*greedy);
  EXPECT_FALSE(greedy->take());
  EXPECT_EQ(attempts, 2);
  EXPECT_EQ(take_all(*modest).size(), 4U);
  EXPECT_EQ(buffer_account::open(pool, {4, 4}).error().text, "the kernel said no");
  EXPECT_EQ(budget->used_bytes(), slab_bytes);
}

TEST(rdma_buffer_pool, eighteen_rings_fit_the_common_limit_however_the_first_ones_have_grown) {
  const auto pool = make_pool((*plan_memory(256 * mebibyte, 8 * mebibyte))->cap_bytes());
  std::deque<link_pair> links;
  while (links.size() < 9) {
    auto& added = links.emplace_back(pool, ring_spare_buffers(pool->free_bytes()));
    added.a.send(data_packet(pattern(max_packet_bytes)));
    added.b.send(data_packet(pattern(max_packet_bytes)));
  }
  for (auto& each : links) {
    each.run_until_idle();
    EXPECT_EQ(each.a.received.size() + each.b.received.size(), 2U);
  }
  EXPECT_LE(pool->registered() * buffer_bytes, 7 * mebibyte);
}

TEST(rdma_memory_plan, too_low_a_limit_gives_the_limit_the_need_and_the_fix) {
  EXPECT_THAT(plan_memory(256 * mebibyte, 64 << 10).error().text,
              AllOf(HasSubstr("limit is 64 KiB"), HasSubstr("needs 1024 KiB"),
                    HasSubstr("ulimit -l"), HasSubstr("LimitMEMLOCK=")));
  EXPECT_TRUE(plan_memory(256 * mebibyte, least_locked_bytes));
}

TEST(rdma_memory_plan, the_lower_of_cap_and_limit_holds_and_is_the_one_named) {
  const auto limited = *plan_memory(256 * mebibyte, 8 * mebibyte);
  EXPECT_EQ(limited->cap_bytes(), 7 * mebibyte);
  EXPECT_THAT(limited->take(14 * mebibyte).error().text,
              HasSubstr("limit is 8192 KiB and RDMA needs 16384 KiB"));

  const auto capped = *plan_memory(2 * mebibyte, 8 * mebibyte);
  EXPECT_EQ(capped->cap_bytes(), 2 * mebibyte);
  EXPECT_THAT(capped->take(3 * mebibyte).error().text, HasSubstr("--rdma-memory"));
  EXPECT_THAT(plan_memory(0, std::nullopt).error().text, HasSubstr("--rdma-memory"));
}

} // namespace
} // namespace rdsd::rdma::test
