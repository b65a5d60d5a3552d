// The two halves of a connection, and its acks.
#include "tests/support.hpp"
#include "transport/protocol/delivery/ack_policy.hpp"
#include "transport/protocol/delivery/receive_window.hpp"
#include "transport/protocol/delivery/send_window.hpp"
#include "transport/protocol/wire/frame_reader.hpp"

#include <fmt/core.h>

namespace rdsd::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr flow_name to_80{socket_id{1}, 4000, 80};
constexpr flow_name to_81{socket_id{1}, 4000, 81};

struct listed_source final : datagram_source {
  std::size_t read(cursor from, std::span<queued_datagram> out) const override {
    std::size_t count = 0;
    for (; count < out.size() && from.index < payloads.size(); ++from.index)
      out[count++] = {bytes_of(payloads[from.index]), {from.index + 1, 0}, terms};
    return count;
  }

  std::deque<std::string> payloads;
  send_terms terms;
};

struct sending : testing::Test {
  void send(const flow_name& name, std::initializer_list<std::string> payloads) {
    auto& source = sources[name];
    if (!source)
      window.open(name, flow_id{name.destination_port}, source = std::make_shared<listed_source>());
    source->payloads.insert(source->payloads.end(), payloads);
    window.offer(name, std::nullopt, static_cast<std::uint32_t>(source->payloads.size()));
  }

  /// What goes out now, as in "1+2 to 80" for two datagrams numbered from 1.
  std::vector<std::string> transmit() {
    std::vector<std::string> lines;
    while (window.has_output()) {
      frame_writer out{{}, max_packet_bytes};
      window.fill(out, ++packets);
      auto whole = std::move(out).finish_data();
      whole.return_borrowed();
      std::vector<tagged_frame> frames;
      EXPECT_TRUE(whole.parts.empty() || reader.read({}, whole.parts.front(), frames));
      for (const auto& each : frames) {
        const auto& [kind, first, count, flow, records, owner, stops, member, is_foreign] =
            std::get<segment>(each.content);
        const auto what = kind == segment_kind::rewind ? "rewinds" : "to";
        lines.push_back(kind == segment_kind::skip ? fmt::format("{}+{} skipped", first, count)
                                                   : fmt::format("{}+{} {} {}", first, count, what,
                                                                 flow.destination_port));
      }
    }
    return lines;
  }

  using report = std::tuple<int, outcome, int>;
  std::vector<report> reports() {
    std::vector<report> all;
    for (const auto& each : std::exchange(window.outcomes(), {}))
      all.emplace_back(each.name.destination_port, each.settled.value().result,
                       each.settled->count);
    return all;
  }

  send_window window;
  frame_reader reader;
  std::map<flow_name, std::shared_ptr<listed_source>> sources;
  std::uint64_t packets = 0;
};

TEST_F(sending, one_sequence_carries_all_ports_and_acks_are_cumulative) {
  send(to_80, {"a", "b", "c"});
  send(to_81, {"d"});
  EXPECT_THAT(transmit(), ElementsAre("1+3 to 80", "4+1 to 81"));
  ASSERT_TRUE(window.on_ack(2));
  EXPECT_EQ(window.outcomes().front().settled, (settlement{outcome::acknowledged, 2, 2, {2, 0}}));
  reports();
  ASSERT_TRUE(window.on_ack(4));
  EXPECT_THAT(reports(), ElementsAre(report{80, outcome::acknowledged, 1},
                                     report{81, outcome::acknowledged, 1}));
  EXPECT_EQ(window.outstanding(), 0U);
}

TEST_F(sending, a_stale_ack_changes_nothing_and_an_early_one_is_an_error) {
  send(to_80, {"a", "b"});
  EXPECT_THAT(complaint(window.on_ack(1)), HasSubstr("never sent"));
  transmit();
  ASSERT_TRUE(window.on_ack(2));
  reports();
  ASSERT_TRUE(window.on_ack(1));
  EXPECT_THAT(reports(), IsEmpty());
  EXPECT_EQ(window.base(), 3U);
}

TEST_F(sending, a_new_link_resends_what_the_peer_lacks_and_frees_nothing) {
  for (int i = 0; i < 3; ++i) {
    send(to_80, {"x"});
    transmit();
  }
  EXPECT_THAT(complaint(window.resume(4)), HasSubstr("never sent"));
  ASSERT_TRUE(window.resume(1));
  EXPECT_THAT(transmit(), ElementsAre("2+1 to 80", "3+1 to 80"));
  EXPECT_THAT(reports(), IsEmpty());
}

TEST_F(sending, a_refusal_acknowledges_what_came_before_and_counts_once) {
  send(to_80, {"a"});
  send(to_81, {"b", "c"});
  transmit();
  for (int repeat = 0; repeat < 2; ++repeat)
    ASSERT_TRUE(window.on_refusal({2, 2, refusal_reason::no_socket}));
  EXPECT_THAT(reports(), ElementsAre(report{80, outcome::acknowledged, 1},
                                     report{81, outcome::refused_no_socket, 2}));
}

TEST_F(sending, busy_starts_the_flow_again_behind_one_rewind) {
  send(to_80, {"a", "b"});
  transmit();
  send(to_80, {"c"});
  transmit();
  window.set_congested(80, true);
  ASSERT_TRUE(window.on_refusal({2, 1, refusal_reason::busy}));
  ASSERT_TRUE(window.on_refusal({3, 1, refusal_reason::busy}));
  send(to_81, {"passes"});
  EXPECT_THAT(transmit(), ElementsAre("4+1 rewinds 80", "5+1 to 81"));
  window.set_congested(80, false);
  EXPECT_THAT(transmit(), ElementsAre("6+2 to 80"));
  EXPECT_THAT(reports(), ElementsAre(report{80, outcome::acknowledged, 1}));
}

TEST_F(sending, a_cancel_refuses_the_unnumbered_and_resends_the_rest_as_skips) {
  send(to_80, {"left"});
  transmit();
  send(to_80, {"waits", "too"});
  window.cancel(to_80, std::nullopt, {3, 0});
  EXPECT_THAT(reports(), ElementsAre(report{80, outcome::in_doubt_cancelled, 1},
                                     report{80, outcome::refused_cancelled, 2}));
  ASSERT_TRUE(window.resume(0));
  EXPECT_THAT(transmit(), ElementsAre("1+1 skipped"));
}

TEST_F(sending, a_withdrawn_datagram_that_stopped_its_flow_at_the_peer_still_gets_its_rewind) {
  send(to_80, {"x"});
  sources[to_80]->terms.stops_flow = true;
  transmit();
  window.close(to_80);
  ASSERT_TRUE(window.on_refusal({1, 1, refusal_reason::no_socket}));
  EXPECT_THAT(transmit(), ElementsAre("2+1 rewinds 80"));
}

TEST_F(sending, stops_at_the_windows_size) {
  for (int i = 0; i < 12; ++i)
    send(to_80, {std::string(1U << 20, 'x')});
  EXPECT_EQ(transmit().size(), 8U);
  ASSERT_TRUE(window.on_ack(1));
  EXPECT_THAT(transmit(), ElementsAre("9+1 to 80"));
}

TEST_F(sending, a_source_that_changes_before_a_resend_is_corrupt) {
  send(to_80, {"short"});
  transmit();
  sources[to_80]->payloads[0] = std::string(1U << 20, 'x');
  ASSERT_TRUE(window.resume(0));
  EXPECT_THAT(transmit(), ElementsAre("1+1 skipped"));
  EXPECT_FALSE(window.outcomes().at(0).settled);
}

struct receiving : testing::Test {
  result<> arrive(sequence first, std::uint32_t count, const flow_name& flow,
                  segment_kind kind = segment_kind::datagrams) {
    static const std::array<std::byte, 64> empty_datagrams{};
    return window.accept({kind, first, count, flow, std::span{empty_datagrams}.first(4 * count)});
  }

  void answer(std::uint64_t accepted, intake ending) {
    window.on_verdict(window.next_batch().value(), accepted, ending);
  }

  receive_window window;
};

TEST_F(receiving, drops_duplicates_and_rejects_gaps) {
  ASSERT_TRUE(arrive(1, 2, to_80));
  answer(2, intake::complete);
  ASSERT_TRUE(arrive(1, 2, to_80));
  EXPECT_FALSE(window.next_batch());
  ASSERT_TRUE(arrive(2, 3, to_80));
  const auto fresh = window.next_batch().value().segments.at(0);
  EXPECT_EQ(std::tuple(fresh.first, fresh.count, fresh.records.size()), std::tuple(3U, 2U, 8U));
  EXPECT_EQ(window.take_tally().duplicates, 3U);
  EXPECT_THAT(complaint(arrive(6, 1, to_80)), HasSubstr("6 came before 5"));
}

TEST_F(receiving, settles_nothing_beyond_a_datagram_that_is_not_in_its_socket_yet) {
  ASSERT_TRUE(arrive(1, 1, to_80));
  auto slow = window.next_batch().value();
  ASSERT_TRUE(arrive(2, 1, to_81));
  answer(0, intake::no_socket);
  EXPECT_EQ(window.settled(), 0U);
  EXPECT_THAT(window.take_new_refusals(), IsEmpty());
  window.on_verdict(std::move(slow), 1, intake::complete);
  EXPECT_EQ(window.settled(), 2U);
  EXPECT_THAT(window.take_new_refusals(), ElementsAre(refusal_frame{2, 1}));
}

TEST_F(receiving, keeps_a_refusal_until_it_is_confirmed) {
  ASSERT_TRUE(arrive(1, 2, to_80));
  answer(0, intake::no_socket);
  window.confirm(2);
  EXPECT_THAT(window.kept_refusals(), ElementsAre(refusal_frame{1, 2}));
  window.confirm(3);
  EXPECT_THAT(window.kept_refusals(), IsEmpty());
}

TEST_F(receiving, turns_a_busy_flow_away_until_it_rewinds) {
  ASSERT_TRUE(arrive(1, 3, to_80));
  answer(1, intake::full);
  ASSERT_TRUE(arrive(4, 1, to_80));
  EXPECT_FALSE(window.next_batch());
  EXPECT_THAT(window.take_new_refusals(), ElementsAre(refusal_frame{2, 3, refusal_reason::busy}));
  ASSERT_TRUE(arrive(5, 1, to_80, segment_kind::rewind));
  ASSERT_TRUE(arrive(6, 3, to_80));
  answer(3, intake::complete);
  EXPECT_EQ(window.settled(), 8U);
}

TEST_F(receiving, needs_no_rewind_on_a_new_link_once_all_refusals_are_confirmed) {
  ASSERT_TRUE(arrive(1, 1, to_80));
  answer(0, intake::full);
  window.resume(1);
  ASSERT_TRUE(arrive(2, 1, to_80));
  EXPECT_FALSE(window.next_batch());
  window.resume(3);
  ASSERT_TRUE(arrive(3, 1, to_80));
  EXPECT_TRUE(window.next_batch());
}

TEST_F(receiving, offers_again_what_a_closed_socket_left) {
  ASSERT_TRUE(arrive(1, 2, to_80));
  answer(0, intake::closed);
  answer(2, intake::complete);
  EXPECT_EQ(window.settled(), 2U);
  EXPECT_THAT(window.kept_refusals(), IsEmpty());
}

TEST_F(receiving, ignores_a_verdict_from_before_the_sender_restarted) {
  ASSERT_TRUE(arrive(1, 2, to_80));
  auto stale = window.next_batch().value();
  window.restart(1);
  ASSERT_TRUE(arrive(1, 1, to_80));
  window.on_verdict(std::move(stale), 2, intake::complete);
  EXPECT_EQ(window.settled(), 0U);
  answer(1, intake::complete);
  EXPECT_EQ(window.settled(), 1U);
}

TEST_F(receiving, ends_recalled_numbers_as_before_and_deals_with_the_gaps_afresh) {
  window.recall(11, 2, std::nullopt);
  window.recall(14, 1, refusal_reason::no_socket);
  window.resume(10);
  ASSERT_TRUE(arrive(10, 6, to_80));
  auto fresh = window.next_batch().value();
  std::vector<sequence> firsts;
  for (const auto& each : fresh.segments)
    firsts.insert(firsts.end(), each.count, each.first);
  EXPECT_THAT(firsts, ElementsAre(10, 13, 15));
  window.on_verdict(std::move(fresh), 3, intake::complete);
  EXPECT_EQ(window.settled(), 15U);
  EXPECT_THAT(window.kept_refusals(), ElementsAre(refusal_frame{14, 1}));
}

TEST_F(receiving, keeps_a_bounded_number_of_refusals) {
  sequence next = 1;
  for (; arrive(next, 1, to_80); next += 2) {
    answer(0, intake::no_socket);
    if (!arrive(next + 1, 1, {}, segment_kind::skip))
      break;
  }
  EXPECT_EQ(window.kept_refusals().size(), receive_window::max_refusals);
}

TEST(ack_policy, has_one_bare_ack_in_flight_and_then_sends_the_newest) {
  ack_policy policy;
  policy.owe({1}, 0, true);
  EXPECT_EQ(policy.take_due().value().acknowledged, 1U);
  policy.owe({2}, 0, true);
  policy.owe({3}, 0, false);
  EXPECT_FALSE(policy.take_due());
  policy.landed();
  EXPECT_EQ(policy.take_due().value().acknowledged, 3U);
  policy.landed();
  EXPECT_FALSE(policy.take_due() || policy.is_waiting());
}

TEST(ack_policy, waits_for_a_ride_unless_much_is_owed) {
  ack_policy policy;
  policy.owe({2}, 100, false);
  policy.carried({1});
  EXPECT_TRUE(policy.is_waiting()) << "an older ack does not count";
  policy.carried({2});
  policy.delay_over();
  EXPECT_FALSE(policy.take_due());
  policy.owe({3}, ack_policy::prompt_bytes, false);
  EXPECT_TRUE(policy.take_due());
}

} // namespace
} // namespace rdsd::test
