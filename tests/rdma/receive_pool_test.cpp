#include "tests/rdma/fake_device.hpp"
#include "transport/rdma/second_look.hpp"
#include "transport/rdma/verbs/locked_memory.hpp"

#include <gmock/gmock.h>

#include <list>
#include <random>

namespace rdsd::rdma::test {
namespace {

using namespace std::chrono_literals;

/// Peers, each the `a` of its pair, whose links share one receive queue at the hub.
struct rdma_shared_queue : testing::Test {
  void use_pool(std::size_t spare, std::shared_ptr<buffer_pool> memory = make_pool()) {
    links.clear();
    hub = std::make_shared<receiving_side>(std::move(memory), spare);
  }

  link_pair& add_peer() { return links.emplace_back(make_ring(peers_memory, 8), hub); }

  void run_until_idle() {
    for (bool moved = true; moved;) {
      moved = false;
      for (auto& each : links)
        moved = each.step_all() || moved;
    }
  }

  /// Ends the hub's end of a link as Soft-RoCE lets it.
  static void detach(link_end& end) {
    end.queues->halt(end.now);
    end.queue->flush_sends();
    EXPECT_FALSE(end.queues->detach(end.now));
    end.queue->flush_receive();
    EXPECT_TRUE(end.queues->detach(end.now + flush_grace));
    end.side->is_refill_wanted = true;
  }

  static void expect_delivery(link_pair& link, std::size_t size = 5 * full) {
    link.a.send(data_packet(pattern(size)));
    link.run_until_idle();
    EXPECT_TRUE(std::exchange(link.b.received, {}) == std::vector{pattern(size)});
  }

  std::shared_ptr<buffer_pool> peers_memory = make_pool();
  std::shared_ptr<receiving_side> hub = std::make_shared<receiving_side>(make_pool(), 128);
  std::list<link_pair> links;
};

TEST_F(rdma_shared_queue, every_buffer_is_accounted_for_under_any_order_and_churn) {
  for (std::uint32_t seed = 0; seed < 40 && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message{} << "seed " << seed);
    std::mt19937 random{seed};
    use_pool(seed % 4 == 0 ? seed / 4 : 32);
    std::map<const link_pair*, std::size_t> sent;
    for (int i = 0; i < 3000 && !HasFailure(); ++i) {
      if (links.size() < 6)
        sent[&add_peer()] = 0;
      const auto link =
          std::next(links.begin(), static_cast<std::ptrdiff_t>(random() % links.size()));
      if (const auto what = random() % 200; what == 0) {
        if (link->a.queue->has_unsent())
          link->b.queue->begin_receiving();
        detach(link->b);
        links.erase(link);
      } else if (what < 10) {
        link->a.send(data_packet(std::string(1 + random() % (3 * full), 'x')));
        ++sent[&*link];
      } else if (what < 20) {
        link->b.send(control_packet("ack"));
      } else {
        link->step(random() % link_pair::step_kinds);
      }
      if (i % 50 == 0) {
        for (auto& each : links)
          EXPECT_TRUE(each.b.queues->poll(each.b.mail));
        hub->audit();
      }
    }
    run_until_idle();
    for (const auto& each : links) {
      EXPECT_FALSE(each.a.error || each.b.error);
      EXPECT_EQ(each.b.received.size(), sent[&each]);
    }
    links.clear();
    hub->audit();
    EXPECT_EQ(hub->pool->promised() + hub->pool->held(), 0U);
    EXPECT_LE(hub->pool->size(), 32 + 6 * seat_buffers);
    EXPECT_FALSE(hub->pool->is_closed());
  }
}

TEST_F(rdma_shared_queue, when_a_chain_fails_exactly_its_rest_stays_free) {
  for (const std::size_t accepted : {0U, 1U, 63U, 64U, 100U}) {
    use_pool(128);
    hub->queue->capacity = accepted;
    EXPECT_FALSE(hub->pool->refill());
    EXPECT_EQ(hub->pool->free(), 128 - accepted);
    hub->audit();
    hub->queue->capacity = 128;
    EXPECT_TRUE(hub->pool->refill());
    EXPECT_EQ(hub->queue->posted.size(), 128U);
  }
}

TEST_F(rdma_shared_queue, one_arming_gives_one_event_and_refills_do_not_depend_on_it) {
  use_pool(8);
  auto& link = add_peer();
  const auto armed_at = hub->queue->limit;
  ASSERT_GT(armed_at, 0U);
  for (int round = 0; round < 3; ++round) {
    hub->queue->limit = round == 0 ? hub->pool->size() : 0; // Nobody hears the first event.
    expect_delivery(link, 30 * full);
    EXPECT_EQ(hub->queue->limit_events, 1U);
    EXPECT_EQ(hub->queue->limit, 0U);
  }
  hub->pool->on_limit_event();
  expect_delivery(link);
  EXPECT_EQ(hub->queue->limit, armed_at);
}

TEST_F(rdma_shared_queue, an_empty_pool_delays_senders_and_loses_nothing) {
  use_pool(4);
  for (int i = 0; i < 3; ++i)
    add_peer().a.send(data_packet(pattern(20 * full)));
  for (int round = 0; round < 100; ++round)
    for (auto& each : links)
      for (const std::size_t all_but_the_hubs_refill : {0U, 1U, 2U, 3U, 4U, 6U, 7U})
        each.step(all_but_the_hubs_refill);
  EXPECT_LE(hub->queue->posted.size(), links.size());
  for (const auto& each : links)
    EXPECT_GT(each.a.pipe->sender().queued_bytes(), 0U);
  run_until_idle();
  for (const auto& each : links)
    EXPECT_TRUE(each.b.received == std::vector{pattern(20 * full)});
}

TEST_F(rdma_shared_queue, a_link_killed_in_mid_fragment_disturbs_no_other_and_leaks_nothing) {
  auto& victim = add_peer();
  auto& other = add_peer();
  victim.a.send(data_packet(pattern(10 * full)));
  other.a.send(data_packet(pattern(10 * full)));
  for (int i = 0; i < 3; ++i)
    ASSERT_TRUE(victim.a.transmit_to(victim.b) && other.a.transmit_to(other.b));
  victim.b.complete(); // Two more are polled, and never handled.
  victim.b.queue->begin_receiving();
  detach(victim.b);
  other.run_until_idle();
  EXPECT_TRUE(other.b.received == std::vector{pattern(10 * full)});
  hub->audit();
  EXPECT_EQ(hub->pool->held(), 0U);
}

TEST_F(rdma_shared_queue, the_last_entry_event_ends_a_detach_at_once) {
  auto& end = add_peer().b;
  end.queue->begin_receiving();
  EXPECT_FALSE(end.queues->detach(end.now));
  end.queue->flush_receive();
  end.queue->reports_last_entry = true;
  EXPECT_TRUE(end.queues->detach(end.now));
  EXPECT_TRUE(end.queue->is_stopped());
  EXPECT_FALSE(hub->pool->is_closed());
  hub->audit();
}

TEST_F(rdma_shared_queue, what_a_halted_link_was_sending_is_held_until_its_marker_completes) {
  auto& end = add_peer().b;
  auto posted = control_packet(pattern(1000));
  const auto receipt = track(posted);
  end.send(std::move(posted));
  EXPECT_FALSE(end.queues->detach(end.now));
  EXPECT_FALSE(receipt.expired());
  end.queue->flush_sends();
  EXPECT_FALSE(end.queues->detach(end.now));
  EXPECT_TRUE(receipt.expired());
}

TEST_F(rdma_shared_queue, a_device_that_says_nothing_is_given_up_and_its_pool_comes_back_whole) {
  auto& end = add_peer().b;
  end.queue->begin_receiving();
  EXPECT_FALSE(end.queues->detach(end.now));
  EXPECT_FALSE(end.queues->detach(end.now + detach_timeout - 1ms));
  EXPECT_TRUE(end.queues->detach(end.now + detach_timeout));
  EXPECT_TRUE(hub->pool->is_closed());
  const auto memory = hub->memory;
  use_pool(0);
  EXPECT_EQ(memory->in_use(), 0U);
}

TEST_F(rdma_shared_queue, a_device_that_takes_no_marker_is_given_a_moment_and_keeps_its_queue) {
  auto& other = add_peer();
  auto& end = add_peer().b;
  end.queue->refuses_posts = true;
  end.queue->begin_receiving();
  EXPECT_FALSE(end.queues->detach(end.now));
  end.queue->flush_receive();
  EXPECT_TRUE(end.queues->detach(end.now + flush_grace));
  EXPECT_FALSE(hub->pool->is_closed());
  expect_delivery(other);
  EXPECT_EQ(hub->pool->missing(), 0U);
}

TEST_F(rdma_shared_queue, the_report_of_a_queue_pairs_end_gains_the_first_failure_before_it) {
  auto& end = add_peer().b;
  EXPECT_EQ(end.queues->explain({EIO, "ended"}).text, "ended");
  end.queue->fail_a_send("no answer");
  end.queue->fail_a_send("flushed");
  EXPECT_EQ(end.queues->explain({EIO, "ended"}).text, "ended, after a transfer failed: no answer");
}

TEST_F(rdma_shared_queue, a_buffer_that_a_detach_lost_no_longer_counts_as_posted) {
  for (const bool marker_completes : {false, true}) {
    use_pool(16);
    auto& lost = add_peer().b;
    auto& other = add_peer();
    lost.queue->begin_receiving();
    lost.queues->halt(lost.now);
    if (marker_completes)
      lost.queue->flush_sends();
    EXPECT_FALSE(lost.queues->detach(lost.now));
    EXPECT_TRUE(lost.queues->detach(lost.now + detach_timeout));
    expect_delivery(other, max_packet_bytes);
    EXPECT_EQ(hub->pool->missing(), 1U);
    hub->audit();
    detach(other.b);
    EXPECT_TRUE(hub->pool->is_closed());
  }
}

TEST_F(rdma_shared_queue, a_buffer_that_an_audit_missed_in_the_hands_of_a_live_link_turns_up) {
  auto& slow = add_peer();
  auto& other = add_peer();
  slow.a.send(data_packet("late"));
  ASSERT_TRUE(slow.a.transmit_to(slow.b));
  expect_delivery(other);
  detach(other.b);
  EXPECT_EQ(hub->pool->missing(), 1U);
  slow.run_until_idle();
  EXPECT_THAT(slow.b.received, testing::ElementsAre("late"));
  EXPECT_EQ(hub->pool->missing(), 0U);
  EXPECT_FALSE(hub->pool->is_closed());
  hub->audit();
}

TEST_F(rdma_shared_queue, a_peer_that_ignores_its_credits_and_overruns_its_cq_starves_nobody) {
  while (links.size() < 64)
    add_peer();
  auto& rogue = links.front().b;
  const auto lost = hub->queue->posted.size() - completion_queue_depth;
  for (std::size_t i = 0; i < completion_queue_depth; ++i)
    rogue.queue->receive({});
  hub->queue->posted.clear();
  // What it filled is posted again at once, though its queue pair takes long to go.
  EXPECT_FALSE(rogue.queues->detach(rogue.now));
  EXPECT_TRUE(hub->pool->take_refill_request() && hub->pool->refill());
  EXPECT_EQ(hub->queue->posted.size(), completion_queue_depth);
  EXPECT_TRUE(rogue.queues->detach(rogue.now + detach_timeout));
  links.pop_front();

  expect_delivery(links.front(), 1);
  EXPECT_EQ(hub->pool->missing(), lost);
  hub->audit();
  for (auto& each : links)
    each.a.send(data_packet(pattern(8 * full)));
  for (auto& each : links) // Every credit is spent before the hub reads anything.
    while (each.a.transmit_to(each.b)) {
    }
  run_until_idle();
  for (const auto& each : links)
    EXPECT_TRUE(each.b.received == std::vector{pattern(8 * full)});
}

TEST_F(rdma_shared_queue, a_pool_that_cannot_replace_what_it_promised_says_so) {
  use_pool(16, make_pool(2 * slab_bytes));
  auto& lost = add_peer().b;
  auto& other = add_peer();
  hub->queue->posted.erase(hub->queue->posted.begin(), hub->queue->posted.end() - 1);
  EXPECT_FALSE(lost.queues->detach(lost.now));
  EXPECT_TRUE(lost.queues->detach(lost.now + detach_timeout));
  const auto left = hub->memory->free_bytes() / buffer_bytes;
  const auto all_the_rest = open_account(hub->memory, {left, left});
  other.a.send(data_packet("x"));
  ASSERT_TRUE(other.a.transmit_to(other.b) && other.b.complete());
  EXPECT_EQ(hub->pool->refill().error().text,
            "cannot replace lost RDMA receive buffers: at the cap");
}

TEST_F(rdma_shared_queue, the_buffers_of_links_that_ended_are_given_up_as_they_come_round) {
  while (links.size() < 100)
    add_peer();
  EXPECT_EQ(hub->pool->size(), 96 + 100 * seat_buffers);
  for (; links.size() > 1; links.pop_back())
    detach(links.back().b);
  for (int i = 0; i < 7; ++i)
    expect_delivery(links.front(), max_packet_bytes);
  EXPECT_EQ(hub->pool->size(), 128U);
  EXPECT_EQ(hub->memory->in_use(), 128U);
  hub->audit();
  while (links.size() < 100)
    expect_delivery(add_peer(), 1);
  hub->audit();
}

TEST_F(rdma_shared_queue, a_stranger_is_lent_nothing_whatever_it_says_is_waiting) {
  const auto seat = std::move(*receive_seat::take(hub->pool, [] {}));
  seat->set_stranger(true);
  ASSERT_TRUE(hub->pool->refill());
  const auto grant = [&] {
    fragment_header header;
    seat->top_up();
    seat->announce(header);
    return header.credits;
  };
  EXPECT_EQ(grant(), 1U);
  ASSERT_TRUE(seat->on_fragment({.packet_bytes = 1, .backlog = 1000}));
  EXPECT_EQ(grant(), 1U);
  seat->set_stranger(false);
  EXPECT_EQ(grant(), max_resting_credits - 1);
}

TEST_F(rdma_shared_queue, peers_that_flood_get_equal_shares) {
  for (int i = 0; i < 4; ++i) {
    auto& added = add_peer();
    for (int n = 0; n < 3000; ++n)
      added.a.pipe->sender().enqueue(data_packet("x"));
    added.a.send(data_packet("x"));
    for (int round = 0; round < 200; ++round) // The earlier ones have had a head start.
      for (auto& each : links)
        each.step_all();
  }
  // Once the hub has read all and stands still, each can send as many as it has credits.
  for (auto& each : links) {
    while (each.b.complete() || hub->refill()) {
    }
    each.a.fragments_sent = 0;
    while (each.b.transmit_to(each.a) || each.a.transmit_to(each.b) || each.a.complete()) {
    }
    EXPECT_THAT(each.a.fragments_sent, testing::AllOf(testing::Ge(12U), testing::Le(33U)));
  }
}

TEST_F(rdma_shared_queue, peers_that_take_all_there_is_and_stall_starve_nobody) {
  for (int i = 0; i < 12; ++i) {
    auto& greedy = add_peer();
    for (int n = 0; n < 500; ++n)
      greedy.a.pipe->sender().enqueue(data_packet("x"));
    greedy.a.send(data_packet("x"));
    ASSERT_TRUE(greedy.a.transmit_to(greedy.b) && greedy.b.complete());
  }
  EXPECT_EQ(hub->pool->promised(), hub->pool->posted());
  expect_delivery(add_peer(), max_packet_bytes);
}

TEST_F(rdma_shared_queue, credits_for_a_burst_are_spent_with_it) {
  auto& link = add_peer();
  const auto at_rest = hub->pool->promised();
  link.a.send(data_packet(pattern(max_packet_bytes)));
  std::size_t most = 0;
  while (link.step_all())
    most = std::max(most, hub->pool->promised());
  EXPECT_GT(most, 2 * at_rest);
  EXPECT_LE(hub->pool->promised(), at_rest);
}

TEST_F(rdma_shared_queue, sixty_four_peers_fit_the_common_limit_in_twice_the_buffers_of_four) {
  const auto memory = make_pool((*plan_memory(SIZE_MAX, 8 << 20))->cap_bytes());
  use_pool(shared_spare_buffers(memory->free_bytes()), memory);
  std::vector<std::size_t> sizes;
  for (const std::size_t peers : {4U, 64U}) {
    while (links.size() < peers)
      add_peer();
    for (auto& each : links)
      for (auto* end : {&each.a, &each.b})
        end->send(data_packet(std::string(8 * full, 'x')));
    run_until_idle();
    for (auto& each : links)
      EXPECT_EQ(std::exchange(each.a.received, {}).size() +
                    std::exchange(each.b.received, {}).size(),
                2U);
    sizes.push_back(hub->pool->size());
  }
  EXPECT_LE(sizes[1], 2 * sizes[0]);

  // As many more as the doorway lets overlap, each arriving when all that can be lent is.
  for (std::size_t i = 0; i < 3 * max_overlaps; ++i) {
    if (links.size() == 64 + max_overlaps)
      for (; links.size() > 64; links.pop_back())
        detach(links.back().b);
    for (auto& each : links) {
      each.a.send(data_packet(std::string(2 * full, 'x')));
      EXPECT_TRUE(each.step_all());
    }
    add_peer();
    EXPECT_LE(hub->pool->size(), 2 * sizes[0]);
  }
}

struct rdma_doorway : testing::Test {
  doorway::ticket& ask(std::size_t peer, bool is_stranger) {
    ip_address remote;
    remote.bytes.back() = static_cast<std::uint8_t>(peer);
    return tickets.emplace_back(door, doorway::path{{}, remote}, is_stranger, [this] { ++woken; });
  }
  std::size_t admitted() const {
    return static_cast<std::size_t>(std::ranges::count_if(tickets, &doorway::ticket::is_admitted));
  }

  std::size_t woken = 0;
  std::shared_ptr<doorway> door = std::make_shared<doorway>();
  std::list<doorway::ticket> tickets;
};

TEST_F(rdma_doorway, strangers_take_turns_and_hold_up_no_dial) {
  for (std::size_t peer = 0; peer < 100; ++peer)
    ask(peer, true).insist();
  EXPECT_EQ(admitted(), max_equipped_strangers);
  tickets.pop_back();
  tickets.front().vouch();
  tickets.erase(std::next(tickets.begin()));
  EXPECT_EQ(woken, 2U);
  EXPECT_TRUE(std::next(tickets.begin(), max_equipped_strangers)->is_admitted());
  EXPECT_TRUE(ask(100, false).is_admitted());
}

TEST_F(rdma_doorway, when_all_peers_reconnect_from_both_ends_few_links_overlap_and_all_get_in) {
  for (const bool is_stranger : {false, false, true})
    for (std::size_t peer = 0; peer < 64; ++peer)
      ask(peer, is_stranger);
  EXPECT_EQ(admitted(), 64 + max_overlaps);
  EXPECT_TRUE(std::next(tickets.begin(), 128)->is_admitted()) << "dials left no room";
  for (; !tickets.empty(); tickets.pop_front()) {
    EXPECT_TRUE(tickets.front().is_admitted());
    EXPECT_LE(admitted(), 64 + max_overlaps);
  }
}

TEST_F(rdma_doorway, overlaps_that_never_end_keep_out_no_new_peer_and_no_link_that_insists) {
  while (ask(0, false).is_admitted()) {
  }
  tickets.back().insist();
  EXPECT_EQ(admitted(), tickets.size());
  EXPECT_TRUE(ask(1, false).is_admitted());
}

TEST(rdma_second_look, a_deadline_is_missed_only_after_the_process_has_had_time_to_look) {
  const second_look::time_point deadline{1h};
  second_look look;
  EXPECT_EQ(look.review(deadline, deadline - 1ms), deadline);
  EXPECT_EQ(look.review(deadline, deadline + 1min), deadline + 1min + overdue_grace);
  EXPECT_EQ(look.review(deadline, deadline + 2min), deadline + 2min + overdue_grace);
  EXPECT_EQ(look.review(deadline, deadline + 2min + overdue_grace), std::nullopt);
}

} // namespace
} // namespace rdsd::rdma::test
