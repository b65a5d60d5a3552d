#include "tests/channel/rig.hpp"
#include "tests/seed.hpp"

#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

namespace rdsd::test {
namespace {

using namespace channel;

TEST(page_map, hands_out_the_lowest_pages_that_fit_and_never_the_same_twice) {
  for_each_seed(20, [](std::uint64_t seed) {
    dice roll{seed};
    page_map pages{};
    std::map<std::uint32_t, extent> held;
    for (int i = 0; i < 1000; ++i) {
      const auto size = static_cast<std::uint32_t>(roll.magnitude(12)) * page_bytes;
      std::uint32_t lowest = page_bytes;
      for (auto each = held.begin(); each != held.end() && each->first < lowest + size; ++each)
        lowest = each->second.end();
      const auto got = pages.allocate(size);
      ASSERT_EQ(got.value_or(extent{}).offset, lowest + size <= area_bytes ? lowest : 0);
      if (got)
        held[got->offset] = *got;
      if (roll.one_in(2))
        pages.release(held.extract(std::next(held.begin(), roll.below(std::ssize(held)))).mapped());
    }
  });
}

TEST(flow_set, gives_its_members_in_order_from_any_point) {
  const auto set = std::make_unique<flow_set>();
  for (const std::uint32_t slot : {0U, 63U, 64U, 5000U, max_flows - 1})
    set->add(slot);
  EXPECT_EQ(set->take_from(1), 63U);
  EXPECT_EQ(set->take_from(65), 5000U);
  for (const std::uint32_t slot : {0U, 64U, max_flows - 1})
    EXPECT_EQ(set->take_from(0), slot);
  EXPECT_FALSE(set->any());
}

TEST(mapping, cannot_be_shrunk_and_is_refused_in_another_version) {
  const auto [memory, memfd] = std::move(*mapping::create());
  EXPECT_NE(ftruncate(memfd.get(), 0), 0);
  EXPECT_TRUE(succeeds(mapping::open(memfd.get())));
  ++memory->state().version;
  EXPECT_THAT(complaint(mapping::open(memfd.get())), testing::HasSubstr("format"));
}

TEST(send_queue, dead_destinations_never_stop_a_live_one) {
  channel_rig rig;
  for (std::uint32_t dead = 1; dead <= 100; ++dead)
    while (rig.send(destination(dead), pattern(10'000)) == admission::accepted) {
    }
  EXPECT_LT(rig.sending.backlog_of({}).payload_bytes, default_buffer_bytes + 100 * 10'000);
  EXPECT_EQ(rig.send(destination(0), pattern(1U << 20)), admission::accepted);
}

TEST(send_queue, steady_traffic_reuses_the_same_few_pages) {
  channel_rig rig;
  std::uint32_t highest = 0;
  for (std::uint32_t i = 0; i < 20'000; ++i) {
    ASSERT_EQ(rig.send(destination(i % 50), pattern(3000)), admission::accepted);
    highest = std::max(highest, rig.state.send.slots[i % 50].tail.place.load().offset);
    if (i % 10 == 9)
      rig.settle_all();
  }
  EXPECT_LT(highest, 16 * page_bytes);
}

TEST(send_queue, reuses_slots_only_when_they_are_idle) {
  channel_rig rig;
  for (std::uint32_t i = 0; i < max_flows; ++i)
    ASSERT_EQ(rig.send(destination(i), "x"), admission::accepted);
  EXPECT_EQ(rig.send(destination(max_flows), "x"), admission::full);
  rig.settle_all(outcome::refused_no_socket);
  for (std::uint32_t i = max_flows; i < 2 * max_flows; ++i)
    ASSERT_EQ(rig.send(destination(i), to_string(destination(i))), admission::accepted);
  std::uint32_t seen = 0;
  rig.serve([&seen](const endpoint& to, const std::string& payload) {
    seen += payload == to_string(to) ? 1U : 0U;
    return outcome::acknowledged;
  });
  EXPECT_EQ(seen, max_flows);
  EXPECT_EQ(rig.sending.take_failure({}), outcome::refused_no_socket) << "it outlives its slot";
  EXPECT_FALSE(rig.sending.take_failure({}));
}

TEST(send_queue, says_so_when_unread_failures_hold_all_space) {
  channel_rig rig;
  rig.state.send_buffer = max_buffer_bytes;
  rig.sending.enable_events();
  const std::string largest(max_datagram_bytes, 'x');
  std::uint64_t cookie = 0;
  while (rig.send(destination(0), largest, ++cookie) == admission::accepted)
    rig.settle_all(outcome::refused_no_socket);
  EXPECT_EQ(rig.send(destination(0), largest), admission::clogged);
  for (std::uint64_t expected = 1; expected < cookie; ++expected)
    EXPECT_EQ(rig.sending.next_event().value().cookie, expected);
  EXPECT_EQ(rig.count_tokens(token_kind::events), 0U);
  EXPECT_EQ(rig.send(destination(0), largest), admission::accepted);
}

TEST(send_queue, tells_of_a_port_that_clears_though_another_send_found_no_space) {
  channel_rig rig;
  ASSERT_EQ(rig.send(destination(0), "first"), admission::accepted);
  rig.settle_all();
  rig.reader.set_congested(0, true);
  ASSERT_EQ(rig.send(destination(1), "to a dead peer"), admission::accepted);
  rig.state.send.exhausted = 1;
  ASSERT_EQ(rig.send(destination(0), "turned away"), admission::congested);
  std::vector<flow_change> changes;
  ASSERT_TRUE(succeeds(rig.reader.collect(false, changes)));
  EXPECT_FALSE(rig.reader.announce().writable);
  rig.reader.set_congested(0, false);
  EXPECT_TRUE(rig.reader.announce().writable);
}

TEST(send_queue, works_on_when_its_index_wraps) {
  channel_rig rig;
  rig.sending.enable_events();
  ASSERT_EQ(rig.send(destination(0), "x"), admission::accepted);
  rig.settle_all();
  rig.sending.next_event();
  auto& slot = rig.state.send.slots[0];
  const cursor late{UINT32_MAX - 2, slot.tail.place.load().offset};
  slot.tail.place = slot.resolved = slot.harvests[slot.current_harvest].place = late;
  rig.reader.flow(0).start = late;
  rig.reader.flow(0).end = late;
  for (std::uint64_t cookie = 1; cookie <= 6; ++cookie)
    ASSERT_EQ(rig.send(destination(0), pattern(3000), cookie), admission::accepted);
  auto pending = rig.sending.flush({});
  EXPECT_FALSE(rig.sending.reached(pending));
  rig.settle_all();
  EXPECT_TRUE(rig.sending.reached(pending));
  EXPECT_EQ(rig.sending.next_event().value().count, 6U);
  EXPECT_EQ(slot.backlog(), 0U);
}

TEST(send_queue, rings_once_for_each_time_that_the_node_goes_to_sleep) {
  channel_rig rig;
  rig.send(destination(0), "the node is polling");
  rig.state.doorbell = 7;
  rig.send(destination(0), "it is asleep");
  rig.send(destination(0), "it has been called");
  EXPECT_EQ(rig.rings, 1);
}

TEST(receive_queue, congests_above_its_buffer_refuses_at_twice_that_and_clears_at_half) {
  channel_rig rig;
  rig.state.receive_buffer = 8000;
  const auto payload = pattern(992); // It counts as 1000.
  for (int i = 1; i <= 16; ++i) {
    ASSERT_TRUE(rig.deliver(payload));
    EXPECT_EQ(rig.writer.is_congested(), i > 8);
  }
  EXPECT_FALSE(rig.deliver(payload));
  rig.state.doorbell = 1;
  for (int left = 15; left >= 4; --left) {
    ASSERT_EQ(rig.receive(), payload);
    EXPECT_EQ(rig.writer.has_drained(), left == 4);
    EXPECT_EQ(rig.rings, left == 4 ? 1 : 0);
  }
}

TEST(receive_queue, holds_a_token_exactly_while_a_datagram_waits) {
  channel_rig rig;
  for_each_seed(5, [&rig](std::uint64_t seed) {
    dice roll{seed};
    std::deque<std::string> waiting;
    for (int i = 0; i < 3000 || !waiting.empty(); ++i) {
      if (i < 3000 && roll.one_in(2)) {
        rig.writer.set_origin({socket_id{roll.below(3U)}});
        ASSERT_TRUE(rig.deliver(waiting.emplace_back(pattern(roll.magnitude(16) - 1, roll.any()))));
      } else if (!waiting.empty()) {
        ASSERT_TRUE(rig.receive() == waiting.front());
        waiting.pop_front();
      }
      ASSERT_EQ(rig.count_tokens(token_kind::datagrams), waiting.empty() ? 0U : 1U);
    }
  });
}

TEST(receive_queue, on_request_each_arrival_brings_a_token_and_a_receive_takes_the_spare_ones) {
  channel_rig rig;
  rig.state.receive.token.wants_repeats = 1;
  for (std::uint32_t sent = 1; sent <= 50; ++sent) {
    ASSERT_TRUE(rig.deliver("x"));
    ASSERT_EQ(rig.count_tokens(token_kind::datagrams), std::min(sent, 1 + max_repeated_tokens));
  }
  for (int left = 50; left-- > 0;) {
    if (left == 20) { // As after a crash.
      ASSERT_TRUE(rig.deliver("x"));
      rig.state.receive.token.owed_is_unknown = 1;
      ASSERT_TRUE(rig.receive());
    }
    ASSERT_TRUE(rig.receive());
    ASSERT_EQ(rig.count_tokens(token_kind::datagrams), left == 0 ? 0U : 1U);
  }
}

TEST(take_over, a_new_node_finishes_the_outcome_that_the_last_was_writing) {
  channel_rig rig;
  ASSERT_EQ(rig.send(destination(0), "x"), admission::accepted);
  rig.settle_all();
  auto& slot = rig.state.send.slots[0];
  slot.resolved = cursor{};
  slot.acknowledged = 0;
  rig.state.send.has_intent = 1;
  send_reader successor{*rig.memory};
  successor.take_over();
  const auto left = rig.sending.backlog_of(destination(0));
  EXPECT_EQ(std::tuple(left.datagrams, left.acknowledged), std::tuple(0U, 1U));
}

TEST(take_over, a_token_that_may_or_may_not_have_been_sent_ends_up_right) {
  for (const bool was_sent : {false, true}) {
    channel_rig rig;
    auto& token = rig.state.receive.token;
    ASSERT_TRUE(rig.deliver("x"));
    if (!was_sent)
      rig.take_tokens(token_kind::datagrams, 1);
    ++token.signalling;
    repair_token(token, [&rig] { ::send(rig.pairs[0].first.get(), "", 1, 0); });
    EXPECT_GT(rig.count_tokens(token_kind::datagrams), 0U);
    EXPECT_EQ(rig.receive(), "x");
    EXPECT_EQ(rig.count_tokens(token_kind::datagrams), 0U);
  }
}

TEST(notices, that_find_no_room_are_counted) {
  channel_rig rig;
  rig.sending.enable_events();
  for (int i = 0; i < 4096 + 5; ++i)
    rig.reader.post(notice_kind::peer_up, destination(0));
  for (int i = 0; i < 4096; ++i)
    ASSERT_EQ(rig.sending.next_event().value().news, notice_kind::peer_up);
  const auto last = rig.sending.next_event().value();
  EXPECT_EQ(std::tuple(last.news, last.count), std::tuple(notice_kind::missed, 5U));
  EXPECT_FALSE(rig.sending.next_event());
}

/// Runs `body` in a child for ever, and kills it a random while after it has made `progress`.
template <class Body, class Meanwhile>
void kill_in_the_act(dice& roll, Body body, Meanwhile has_progressed) {
  const pid_t child = fork();
  ASSERT_GE(child, 0); // Killing -1 would reach every process.
  if (child == 0)
    for (alarm(60);;)
      body();
  while (!has_progressed())
    std::this_thread::yield();
  for (auto more = roll.magnitude(4); more > 0; --more)
    has_progressed();
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
}

TEST(crash, a_killed_sender_leaves_whole_datagrams_and_true_accounts) {
  channel_rig rig;
  std::uint64_t served = 0;
  const auto check = [&served](const endpoint& to, const std::string& payload) {
    EXPECT_TRUE(payload == pattern(payload.size(), to.port));
    ++served;
    return outcome::acknowledged;
  };
  for_each_seed(150, [&](std::uint64_t seed) {
    dice roll{seed};
    std::vector<std::string> payloads;
    payloads.reserve(8);
    for (std::uint32_t i = 0; i < 8; ++i)
      payloads.push_back(pattern(roll.magnitude(14), destination(i).port));
    const auto before = served;
    kill_in_the_act(
        roll,
        [&] {
          const auto which = roll.below(8U);
          rig.send(destination(which), payloads[which]);
        },
        [&] {
          rig.serve(check);
          return served > before;
        });
    ASSERT_EQ(rig.send(destination(9), ""), admission::accepted);
    rig.serve(check);
    const auto left = rig.sending.backlog_of({});
    EXPECT_EQ(std::tuple(left.datagrams, left.payload_bytes, left.acknowledged),
              std::tuple(0U, 0U, served));
  });
}

TEST(crash, a_killed_receiver_leaves_the_descriptor_true) {
  channel_rig rig;
  for_each_seed(150, [&rig](std::uint64_t seed) {
    dice roll{seed};
    const auto before = rig.state.receive.head.place.load().index;
    kill_in_the_act(
        roll, [&rig] { rig.receive(); },
        [&] {
          rig.deliver("x");
          return rig.state.receive.head.place.load().index != before;
        });
    while (const auto got = rig.receive())
      ASSERT_EQ(got, "x");
    EXPECT_EQ(rig.count_tokens(token_kind::datagrams), 0U);
    ASSERT_TRUE(rig.deliver("y"));
    EXPECT_EQ(rig.count_tokens(token_kind::datagrams), 1U);
    EXPECT_EQ(rig.receive(), "y");
  });
}

} // namespace
} // namespace rdsd::test
