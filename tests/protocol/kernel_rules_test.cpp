// The rules for talking to a kernel: duplicates, waiting for sockets, proofs, acks and dialing.
#include "tests/support.hpp"
#include "transport/protocol/kernel/bearer_choice.hpp"
#include "transport/protocol/kernel/courtship.hpp"
#include "transport/protocol/kernel/duplicate_filter.hpp"
#include "transport/protocol/kernel/inbox.hpp"
#include "transport/protocol/kernel/link_acks.hpp"
#include "transport/protocol/kernel/outlet.hpp"

namespace rdsd::kernel {
namespace {

using namespace std::chrono_literals;
using test::ip;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr link_time start{1h};

segment empty_messages(sequence first, std::uint32_t count, std::uint16_t port = 8) {
  static const std::vector<std::byte> lengths(1U << 20);
  return {segment_kind::datagrams, first, count, flow_name{socket_id{}, 7, port},
          byte_view{lengths}.first(count * length_prefix_bytes)};
}

std::vector<sequence> numbers_in(const std::vector<segment>& segments) {
  std::vector<sequence> numbers;
  for (const auto& each : segments)
    for (std::uint32_t i = 0; i < each.count; ++i)
      numbers.push_back(each.first + i);
  return numbers;
}

struct kernel_filter : testing::Test {
  std::vector<sequence> admit(sequence first, std::uint32_t count, bool retransmitted) {
    const run next{empty_messages(first, count), retransmitted};
    restarts += filter.notice_restart(next) ? 1 : 0;
    std::vector<segment> fresh;
    const auto duplicates = filter.admit(next, fresh);
    EXPECT_EQ(duplicates + numbers_in(fresh).size(), count);
    return numbers_in(fresh);
  }

  duplicate_filter filter;
  int restarts = 0;
};

TEST_F(kernel_filter, lets_through_the_new_end_of_a_retransmitted_run) {
  EXPECT_THAT(admit(10, 2, false), ElementsAre(10, 11));
  EXPECT_THAT(admit(9, 5, true), ElementsAre(12, 13));
  EXPECT_THAT(admit(20, 1, false), ElementsAre(20));
  EXPECT_EQ(restarts, 0);
}

TEST_F(kernel_filter, fills_the_holes_that_a_predecessor_left) {
  filter.recall(3, 4, 2);
  filter.recall(3, 8, 1);
  EXPECT_THAT(admit(1, 10, true), ElementsAre(3, 6, 7, 9, 10));
}

TEST_F(kernel_filter, notices_a_restart_that_its_predecessor_missed) {
  filter.recall(0, 40, 2);
  EXPECT_THAT(admit(39, 3, false), ElementsAre(39, 40, 41));
  EXPECT_EQ(restarts, 1);
}

TEST(kernel_inbox, keeps_what_a_full_port_left_in_order_and_serves_the_others) {
  inbox box;
  box.accept(1, empty_messages(1, 3));
  auto full = box.next_batch().value();
  box.accept(1, empty_messages(4, 1));
  EXPECT_FALSE(box.next_batch()) << "the port has a batch out";
  box.on_verdict(8, std::move(full.segments), 1, intake::full);
  EXPECT_TRUE(box.wants_pause());

  box.accept(1, empty_messages(5, 1, 9));
  auto other = box.next_batch().value();
  box.on_verdict(other.port, std::move(other.segments), 1, intake::complete);
  EXPECT_FALSE(box.next_batch());
  EXPECT_EQ(box.oldest(1), 2U);

  box.on_cleared(8);
  EXPECT_FALSE(box.wants_pause());
  auto rest = box.next_batch().value();
  EXPECT_THAT(numbers_in(rest.segments), ElementsAre(2, 3, 4));
  box.on_verdict(8, std::move(rest.segments), 0, intake::no_socket);
  EXPECT_TRUE(box.is_empty());
  EXPECT_EQ(box.oldest(1), std::nullopt);
}

TEST(kernel_inbox, puts_no_two_epochs_in_one_batch) {
  inbox box;
  box.accept(2, empty_messages(50, 1));
  box.accept(1, empty_messages(1, 1));
  auto first = box.next_batch().value();
  EXPECT_THAT(numbers_in(first.segments), ElementsAre(50));
  box.on_verdict(8, std::move(first.segments), 1, intake::complete);
  EXPECT_EQ(box.next_batch().value().epoch, 1U);
}

TEST(kernel_inbox, asks_for_a_pause_long_before_it_refuses) {
  constexpr std::uint32_t count = 20'000;
  inbox box;
  sequence next = 1;
  for (; !box.wants_pause(); next += count)
    ASSERT_TRUE(box.accept(1, empty_messages(next, count)));
  const auto paused_at = next;
  while (box.accept(1, empty_messages(next, count)))
    next += count;
  EXPECT_GT(next, 4 * paused_at);
  EXPECT_LE(next * header_bytes, inbox::max_bytes);
}

TEST(kernel_outlet, asks_for_proof_after_a_moment_or_at_once_in_a_hurry_or_behind_much) {
  outlet out;
  EXPECT_EQ(out.proof_due(true), std::nullopt);
  out.note_written(1, 100, start);
  out.note_written(2, 100, start + 1us);
  EXPECT_EQ(out.proof_due(false), start + outlet::delay);
  EXPECT_EQ(out.proof_due(true), start);
  out.note_written(3, outlet::prompt_bytes, start + 2us);
  EXPECT_EQ(out.proof_due(false), start);
  out.note_proof_asked(70, start);
  EXPECT_EQ(out.proof_due(true), start + outlet::ask_again_after);
}

TEST(kernel_outlet, asks_nothing_before_the_last_retransmission) {
  outlet out{5};
  out.note_written(4, outlet::prompt_bytes, start);
  EXPECT_EQ(out.proof_due(true), std::nullopt);
  out.note_written(5, 1, start);
  EXPECT_EQ(out.proof_due(true), start);
}

TEST(kernel_outlet, takes_a_pong_for_its_own_proof_and_all_earlier_ones) {
  outlet out;
  for (std::uint16_t port = 101; port <= 200; ++port) {
    out.note_written(port - 100U, 1, start);
    out.note_proof_asked(port, start);
  }
  EXPECT_EQ(out.on_pong(99), std::nullopt);
  EXPECT_EQ(out.on_pong(102), 2U);
  EXPECT_EQ(out.on_pong(101), std::nullopt);
  EXPECT_EQ(out.on_pong(199), std::nullopt) << "it is beyond the limit";
  EXPECT_EQ(out.on_pong(200), 100U);
}

struct kernel_courtship : testing::Test {
  void fail_dial(transport_kind transport, int code, link_time now = start) {
    rules.note_native_dial({ends, transport}, code, now);
  }

  const address_pair ends{ip("10.0.0.1"), ip("10.0.0.2")};
  const connection_key key{ends.local, ends.remote};
  courtship rules;
};

TEST_F(kernel_courtship, dials_the_kernels_rdma_port_only_after_both_native_ways) {
  rules.note_demand(key, true, false, start);
  fail_dial(transport_kind::rdma, ECONNREFUSED);
  EXPECT_THAT(rules.take_due({}, true, start), IsEmpty());
  fail_dial(transport_kind::tcp, ECONNREFUSED);
  EXPECT_THAT(rules.take_due({}, true, start), ElementsAre(key));
  fail_dial(transport_kind::rdma, ETIMEDOUT);
  EXPECT_THAT(rules.take_due({}, true, start), IsEmpty()) << "no device has answered";
}

TEST_F(kernel_courtship, waits_for_an_rdsd_that_may_be_restarting) {
  rules.note_demand(key, true, true, start);
  fail_dial(transport_kind::rdma, ECONNREFUSED);
  EXPECT_THAT(rules.take_due({}, false, start + 59s), IsEmpty());
  fail_dial(transport_kind::rdma, ECONNREFUSED);
  EXPECT_THAT(rules.take_due({}, false, start + 60s), ElementsAre(key));
}

TEST_F(kernel_courtship, calls_back_a_knock_for_a_while) {
  rules.note_knock(ends, start);
  EXPECT_THAT(rules.take_unanswered(start + 1s), IsEmpty());
  EXPECT_THAT(rules.callers(), ElementsAre(ends));
  EXPECT_THAT(rules.take_unanswered(rules.deadline().value()), ElementsAre(ends));
  EXPECT_THAT(rules.callers(), IsEmpty());
}

TEST_F(kernel_courtship, takes_resets_for_answers_only_at_first) {
  fail_dial(transport_kind::tcp, ECONNRESET);
  EXPECT_TRUE(rules.is_trying(start));
  fail_dial(transport_kind::tcp, ECONNRESET, start + 1s);
  EXPECT_FALSE(rules.is_trying(start + 1s));
}

TEST_F(kernel_courtship, takes_a_declined_rdma_request_for_a_crossing_only_at_first) {
  const auto is_trying_after = [this](int code, link_time now) {
    rules.began(key, link_id{1});
    EXPECT_TRUE(rules.ended(link_id{1}, code, now));
    return rules.is_trying(now);
  };
  EXPECT_TRUE(is_trying_after(EALREADY, start));
  EXPECT_TRUE(is_trying_after(EALREADY, start + 2s));
  EXPECT_FALSE(is_trying_after(EALREADY, start + 3s));
  rules.note_link(key, transport_kind::rdma);
  EXPECT_TRUE(is_trying_after(EALREADY, start + 4s));
  EXPECT_FALSE(is_trying_after(ECONNREFUSED, start + 4s));
}

struct kernel_bearer : testing::Test {
  using enum bearer_choice::verdict;
  static constexpr bearer_choice::situation stranded{.other_is_better = true,
                                                     .has_datagrams_in_flight = true};

  auto review(const bearer_choice::situation& seen, link_time now) {
    return choice.review(seen, now, 5s);
  }

  bearer_choice choice;
};

TEST_F(kernel_bearer, that_is_up_is_left_only_once_nothing_is_in_flight) {
  auto seen = stranded;
  seen.bearer_is_up = true;
  EXPECT_EQ(review(seen, start), stay);
  EXPECT_EQ(review(seen, start + 1h), stay);
  EXPECT_EQ(choice.deadline(), std::nullopt);
  seen.has_datagrams_in_flight = false;
  EXPECT_EQ(review(seen, start + 1h), change);
}

TEST_F(kernel_bearer, that_is_down_is_awaited_for_ever_while_there_is_no_other) {
  EXPECT_EQ(review({.has_datagrams_in_flight = true}, start), stay);
  EXPECT_EQ(review({.has_datagrams_in_flight = true}, start + 1h), stay);
  EXPECT_EQ(review({}, start + 1h), stay);
}

TEST_F(kernel_bearer, that_stays_down_beside_another_is_given_up_and_a_return_renews_its_time) {
  EXPECT_EQ(review(stranded, start), stay);
  EXPECT_EQ(review({true, true, true}, start + 4s), stay);
  EXPECT_EQ(review(stranded, start + 4s), stay);
  EXPECT_EQ(review(stranded, start + 8s), stay);
  EXPECT_EQ(choice.deadline(), start + 9s);
  EXPECT_EQ(review(stranded, start + 9s), give_up_and_change);
  EXPECT_EQ(choice.deadline(), std::nullopt);
}

TEST(kernel_acks, stop_short_of_a_datagram_that_waits_for_its_socket) {
  link_acks acks;
  acks.note_arrival(9);
  EXPECT_EQ(acks.current(5), 4U);
  EXPECT_FALSE(acks.covers_all(4));
  EXPECT_EQ(acks.current(std::nullopt), 9U);
  EXPECT_TRUE(acks.covers_all(9));
  EXPECT_EQ(link_acks{}.current(5), 0U) << "it arrived over an earlier link";
}

TEST(kernel_acks, are_owed_once_and_urgently_when_they_first_meet_a_request) {
  using enum link_acks::debt;
  link_acks acks;
  acks.note_arrival(5);
  acks.note_request();
  acks.note_arrival(9);
  EXPECT_EQ(acks.take_debt(4), ordinary);
  EXPECT_EQ(acks.take_debt(4), none);
  EXPECT_EQ(acks.take_debt(6), urgent);
  EXPECT_EQ(acks.take_debt(7), ordinary);
  EXPECT_TRUE(acks.note_carried(9));
  EXPECT_FALSE(acks.note_carried(9));
  EXPECT_EQ(acks.take_debt(9), none);
}

} // namespace
} // namespace rdsd::kernel
