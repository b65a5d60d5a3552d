// Claims, borrowed datagrams, and the token that a poller does without.
#include "tests/channel/rig.hpp"
#include "tests/seed.hpp"

#include <list>
#include <thread>

namespace rdsd::test {
namespace {

using namespace channel;
using testing::ElementsAre;

claim claim_for(channel_rig& rig, const endpoint& to, std::string_view payload) {
  claim wanted{to, static_cast<std::uint32_t>(payload.size())};
  if (rig.sending.try_claim(wanted, false) == admission::accepted)
    std::ranges::copy(bytes_of(payload), rig.sending.payload_of(wanted));
  return wanted;
}

/// Acknowledges all that has been sent, and returns where each payload lay.
std::vector<const std::byte*> places_sent(channel_rig& rig) {
  std::vector<const std::byte*> places;
  rig.serve([&](auto&&... /*any*/) {
    const auto sent = rig.memory->send_area();
    checked_record record;
    EXPECT_TRUE(record.read(sent, rig.reader.flow(0).start.offset));
    places.push_back(sent.at(record.payload_offset()));
    return outcome::acknowledged;
  });
  return places;
}

TEST(claim, is_sent_from_where_it_was_written_in_the_order_of_commits) {
  for (const std::uint32_t size : {0U, 100U, 4096U, 1U << 19}) {
    channel_rig rig;
    ASSERT_EQ(rig.send(destination(0), "starts a chunk"), admission::accepted);
    places_sent(rig);
    const auto first = claim_for(rig, destination(0), pattern(size));
    const auto second = claim_for(rig, destination(0), pattern(size));
    EXPECT_THAT(places_sent(rig), ElementsAre());
    ASSERT_EQ(rig.sending.commit(second, size, 0, {}), admission::accepted);
    ASSERT_EQ(rig.sending.commit(first, size, 7, {{}, true}), admission::accepted);
    EXPECT_THAT(places_sent(rig),
                ElementsAre(rig.sending.payload_of(second), rig.sending.payload_of(first)));
    EXPECT_EQ(first.space.payload % (size < page_bytes ? word_bytes : page_bytes), 0U);
  }
}

TEST(claim, that_is_abandoned_or_cut_short_gives_its_room_back) {
  channel_rig rig;
  for (int i = 0; i < 1000; ++i) {
    rig.sending.abandon(claim_for(rig, destination(0), pattern(1000)));
    ASSERT_EQ(rig.sending.commit(claim_for(rig, destination(0), pattern(1000)), 8, 0, {}),
              admission::accepted);
  }
  EXPECT_LT(rig.state.send.slots[0].tail.place.load().offset, 20 * page_bytes);
  for (int i = 0; i < 100; ++i) {
    claim largest{destination(1), max_datagram_bytes};
    ASSERT_EQ(rig.sending.try_claim(largest, false), admission::accepted);
    ASSERT_EQ(rig.sending.commit(largest, 8, 0, {}), admission::accepted);
  }
}

TEST(claim, keeps_its_bytes_whatever_happens_around_it) {
  for_each_seed(10, [](std::uint64_t seed) {
    dice roll{seed};
    channel_rig rig;
    rig.sending.enable_events();
    std::list<std::pair<claim, std::string>> open;
    std::map<endpoint, std::deque<std::string>> expected;
    const auto serve = [&] {
      rig.serve([&](const endpoint& to, const std::string& payload) {
        EXPECT_TRUE(payload == expected[to].at(0));
        expected[to].pop_front();
        return roll.one_in(9) ? outcome::refused_no_socket : outcome::acknowledged;
      });
      while (rig.sending.next_event()) {
      }
    };
    for (int i = 0; i < 3000; ++i) {
      const auto to = destination(roll.below(2U));
      const auto payload = pattern(roll.magnitude(15) - 1, roll.any());
      if (const auto action = roll.below(20); action < 6) {
        ASSERT_EQ(rig.send(to, payload), admission::accepted);
        expected[to].push_back(payload);
      } else if (action < 12 && open.size() < 20) {
        ASSERT_TRUE(open.emplace_back(claim_for(rig, to, payload), payload).first.hold);
      } else if (action < 18 && !open.empty()) {
        const auto chosen = std::next(open.begin(), roll.below(std::ssize(open)));
        const auto& [held, whole] = *chosen;
        const auto size = roll.one_in(3) ? roll.below(held.size + 1) : held.size;
        if (roll.one_in(5)) {
          rig.sending.abandon(held);
        } else {
          ASSERT_EQ(rig.sending.commit(held, size, roll.below(2U), {}), admission::accepted);
          expected[held.destination].push_back(whole.substr(0, size));
        }
        open.erase(chosen);
      } else if (action == 18) {
        serve();
      } else if (roll.one_in(4)) { // The next call repairs.
        std::thread{[&rig] { pthread_mutex_lock(&rig.state.send.lock.mutex); }}.join();
      }
    }
    serve();
    EXPECT_EQ(expected[destination(0)].size() + expected[destination(1)].size(), 0U);
    EXPECT_EQ(rig.state.send.backlog(), 0U);
  });
}

TEST(pins, are_limited_in_number_and_size_and_lapse_with_their_thread) {
  const auto table = std::make_unique<pin_table>();
  std::thread{[&table] {
    for (std::uint32_t i = 0; i < max_pins; ++i) {
      pin one{*table, {i * word_bytes, word_bytes}};
      EXPECT_TRUE(one);
      one.disown();
    }
    EXPECT_FALSE((pin{*table, {page_bytes, word_bytes}}));
  }}.join();
  const pin all{*table, {0, max_pinned_bytes}};
  EXPECT_TRUE(all);
  EXPECT_FALSE((pin{*table, {max_pinned_bytes, word_bytes}}));
}

TEST(borrowing, keeps_a_payload_in_place_while_others_pass_and_nodes_change) {
  for_each_seed(5, [](std::uint64_t seed) {
    dice roll{seed};
    channel_rig rig;
    std::optional<receive_writer> node{*rig.memory};
    std::list<std::tuple<pin, byte_view, std::string>> held;
    for (int i = 0; i < 3000; ++i) {
      const auto payload = pattern(roll.magnitude(16) - 1, roll.any());
      ASSERT_TRUE(node->refresh() && node->append(bytes_of(payload)) && node->publish());
      rig.receiving.try_borrow([&](const arrival& next, pin hold) {
        if (roll.one_in(5))
          held.emplace_back(std::move(hold), next.payload, payload);
        return true;
      });
      if (held.size() == 30) {
        const auto chosen = std::next(held.begin(), roll.below(30));
        ASSERT_TRUE(text_of(get<byte_view>(*chosen)) == get<std::string>(*chosen));
        held.erase(chosen);
      }
      if (const auto tail = node->tail(); roll.one_in(100)) {
        ASSERT_TRUE(succeeds(node.emplace(*rig.memory).take_over(tail)));
      }
    }
    EXPECT_LT(rig.state.receive.head.place.load().offset, 4U << 20) << "the rest is reused";
  });
}

TEST(borrowing, small_datagrams_between_large_ones_leaves_room_for_more) {
  channel_rig rig;
  const auto large = pattern(4U << 20, 1);
  std::list<pin> held;
  for (int i = 0; i < 80; ++i) {
    ASSERT_TRUE(rig.deliver(large) && rig.deliver("small")) << i;
    rig.receiving.try_receive(1, [](const arrival& /*large*/) { return true; });
    rig.receiving.try_borrow([&](const arrival& /*small*/, pin hold) {
      held.push_back(std::move(hold));
      return true;
    });
  }
}

TEST(borrowing, that_leaves_no_room_congests_the_port_until_its_holder_is_gone) {
  channel_rig rig;
  const auto large = pattern(8U << 20, 1);
  std::thread{[&] {
    for (std::uint32_t offset = 0; offset < area_bytes; offset += 4U << 20)
      pin{rig.state.receive.pins, {offset, word_bytes}}.disown();
    EXPECT_FALSE(rig.deliver(large));
    EXPECT_TRUE(rig.writer.refresh() && rig.writer.is_congested() && !rig.writer.has_drained());
  }}.join();
  rig.writer.try_again();
  EXPECT_TRUE(rig.writer.refresh() && !rig.writer.is_congested());
  EXPECT_TRUE(rig.deliver(large));
}

TEST(burst, rings_once_for_several_flows_and_leaves_new_ones_to_the_long_way) {
  channel_rig rig;
  rig.send(destination(0), "");
  rig.send(destination(1), "");
  rig.settle_all();
  rig.state.doorbell = 1;
  send_queue::burst::run(rig.sending, [&](send_queue::burst& open) {
    for (const std::uint32_t which : {0U, 1U, 1U, 2U, 0U})
      EXPECT_EQ(open.try_add(shared_endpoint::pack(destination(which)), {}), which != 2);
    EXPECT_EQ(rig.rings, 0);
  });
  EXPECT_EQ(rig.rings, 1);
  rig.serve([](auto&&... /*any*/) { return outcome::acknowledged; });
  EXPECT_EQ(rig.sending.backlog_of({}).acknowledged, 6U);
}

class polled_socket : public testing::Test {
protected:
  polled_socket() {
    rig.state.receive.has_poller = 1;
    rig.deliver("awaited");
  }
  std::uint32_t tokens() { return rig.count_tokens(token_kind::datagrams); }

  channel_rig rig;
};

TEST_F(polled_socket, gets_no_token_for_a_datagram_that_is_taken_in_time) {
  EXPECT_EQ(tokens(), 0U);
  EXPECT_EQ(rig.receive(), "awaited");
  rig.signal.catch_up();
  EXPECT_EQ(tokens(), 0U);
}

TEST_F(polled_socket, gets_it_late_if_the_poller_has_died) {
  rig.signal.catch_up();
  EXPECT_EQ(tokens(), 1U);
  rig.receive();
  rig.deliver("the next is not put off");
  EXPECT_EQ(tokens(), 1U);
}

TEST_F(polled_socket, gets_it_at_once_for_a_second_datagram) {
  rig.state.receive.has_poller = 1;
  rig.deliver("for somebody else");
  EXPECT_EQ(tokens(), 1U);
}

TEST_F(polled_socket, gets_it_from_a_new_node) {
  arrival_signal{rig.state.receive, [this] { ::send(rig.pairs[0].first.get(), "", 1, 0); }}
      .take_over();
  EXPECT_EQ(tokens(), 1U);
}

} // namespace
} // namespace rdsd::test
