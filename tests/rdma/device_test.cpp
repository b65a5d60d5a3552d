#include "tests/rdma/fake_device.hpp"
#include "tests/rdma/link_rig.hpp"
#include "transport/rdma/verbs/device_events.hpp"
#include "transport/rdma/verbs/locked_memory.hpp"

#include <gmock/gmock.h>
#include <sched.h>

#include <filesystem>

namespace rdsd::rdma::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

struct rdma_device : testing::Test, link_rig {
  void expect_round_trip(seen_link& one, seen_link& other, std::size_t size = 100'000) {
    const auto there = pattern(size, 1);
    const auto back = pattern(size, 2);
    one.send(there);
    other.send(back);
    run_until([&] { return !one.datagrams.empty() && !other.datagrams.empty(); });
    EXPECT_TRUE(std::exchange(other.datagrams, {}) == std::vector{there});
    EXPECT_TRUE(std::exchange(one.datagrams, {}) == std::vector{back});
  }

  void wait_for_links(std::size_t count) {
    run_until([&] {
      return actors.count("link") == count && actors.count("CQ poller") == count &&
             actors.ready_count() == 0;
    });
  }

  /// Returns b's end.
  seen_link& greet(raw_peer& peer) {
    const auto before = b.links.size();
    EXPECT_EQ(peer.next_event().type, RDMA_CM_EVENT_ESTABLISHED);
    peer.send_hello();
    run_until([&] { return b.links.size() > before; });
    return b.links.back();
  }

  cm_event await_event(cm_id& id) {
    std::optional<cm_event> event;
    run_until([&] { return event || (event = *id.next_event()); });
    return *event;
  }

  /// Asks b for a link, and does not wait for the answer.
  std::pair<std::shared_ptr<cm_id>, std::shared_ptr<queue_pair>>
  request_from(const ip_address& address) {
    const auto id = *cm_id::dial(address, {b.address, native_rdma_port}, 60s);
    await_event(*id);
    EXPECT_TRUE(id->resolve_route(60s));
    await_event(*id);
    const auto queue = *queue_pair::create(id, *device::open(id->get()->verbs, make_budget()));
    EXPECT_TRUE(id->connect(encode(terms{1, buffer_bytes})));
    return {id, queue};
  }

  /// Has the device raise a real limit event, so that some loop reads `event` before it.
  void raise(const ibv_async_event& event) {
    raw_peer peer{*this, rdma_address(3), b.address};
    ASSERT_EQ(peer.next_event().type, RDMA_CM_EVENT_ESTABLISHED);
    ibv_srq_attr attributes{};
    ASSERT_EQ(ibv_query_srq(staged.newest->srq, &attributes), 0);
    attributes.srq_limit = attributes.max_wr;
    ASSERT_EQ(ibv_modify_srq(staged.newest->srq, &attributes, IBV_SRQ_LIMIT), 0);
    ASSERT_TRUE(peer.send_hello_and_wait());
    staged.device_event = event;
  }

  test_node& add_node_with_rings(const ip_address& address,
                                 std::size_t memory_bytes = std::size_t{2} << 20) {
    shares_receives = false;
    auto& added = add_node(address, memory_bytes);
    shares_receives = true;
    return added;
  }

  /// So every test has a link with a ring at one end, and a shared queue at the other.
  test_node& a = add_node_with_rings(rdma_address(0));
  test_node& b = add_node(rdma_address(1));
};

std::uint64_t receive_buffers(const test_node& node) {
  const auto& counts = node.context.counters;
  return counts[counter::rdma_receive_buffers_added] -
         counts[counter::rdma_receive_buffers_removed];
}

void close(const seen_link& link) {
  rt::tell(link.info.handle, link_close{{ECANCELED, "closed by the test"}});
}

std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {});
}

TEST_F(rdma_device, saturates_both_directions_and_no_receiver_is_ever_unready) {
  const auto receives = device_counter("rdma_recvs");
  const auto unready = device_counter("send_rnr_err");
  auto& roomy = add_node_with_rings(rdma_address(2), std::size_t{7} << 20);
  auto [at_a, at_b] = connect(roomy, b);
  EXPECT_EQ(at_a.info.remote, (endpoint{b.address, native_rdma_port}));
  EXPECT_EQ(at_b.info.remote, at_a.info.local);

  std::vector<std::string> sent;
  for (std::uint32_t i = 0; i < 2000; ++i) {
    sent.push_back(pattern(i % 500 == 7 ? 1'000'000 : i % 20 == 0 ? i * 37 : i % 400, i));
    at_a.send(sent.back());
    at_b.send(sent.back());
  }
  run_until([&] { return at_a.datagrams.size() + at_b.datagrams.size() == 2 * sent.size(); });
  EXPECT_TRUE(at_a.datagrams == sent);
  EXPECT_TRUE(at_b.datagrams == sent);
  EXPECT_GE(device_counter("rdma_recvs") - receives, 2 * sent.size());
  EXPECT_EQ(device_counter("send_rnr_err"), unready);

  const auto& counts = roomy.context.counters;
  EXPECT_GT(counts[counter::rdma_sends_inline], 0U);
  EXPECT_LT(counts[counter::rdma_doorbells] * 2, counts[counter::rdma_sends]);
  EXPECT_LT(counts[counter::rdma_sends_signalled] * 2, counts[counter::rdma_sends]);
  EXPECT_LT(counts[counter::rdma_refills] * 4, counts[counter::rdma_sends]);
}

TEST_F(rdma_device, a_peer_that_ignores_its_credits_raises_the_limit_event_and_finds_no_receive) {
  const auto unready = device_counter("send_rnr_err");
  auto& small = add_node(rdma_address(2), std::size_t{768} << 10);
  raw_peer peer{*this, rdma_address(3), small.address};
  ASSERT_EQ(peer.next_event().type, RDMA_CM_EVENT_ESTABLISHED);
  for (std::size_t i = 0; i <= receive_buffers(small); ++i)
    peer.send_hello();
  while (device_counter("send_rnr_err") == unready) // The loop stands still, so nothing refills.
    ASSERT_LT(rt::clock::now(), home.now() + 60s);
  run_until([&] { return small.context.counters[counter::rdma_limit_events] > 0; });
}

TEST_F(rdma_device, a_peer_that_ignores_its_credits_and_overruns_its_cq_costs_no_other_link) {
  auto& hub = add_node(rdma_address(2), std::size_t{7} << 20);
  auto [at_a, at_hub] = connect(a, hub);
  raw_peer rogue{*this, rdma_address(3), hub.address};
  ASSERT_EQ(rogue.next_event().type, RDMA_CM_EVENT_ESTABLISHED);
  std::size_t taken = 0;
  while (taken < completion_queue_depth && rogue.send_hello_and_wait())
    ++taken;
  EXPECT_EQ(taken, completion_queue_depth);
  const auto receives = device_counter("rdma_recvs");
  rogue.send_hello();
  while (device_counter("rdma_recvs") == receives)
    ASSERT_LT(rt::clock::now(), home.now() + 60s);
  for (int round = 0; round < 3; ++round)
    expect_round_trip(at_a, at_hub, 1'000'000);
  wait_for_links(2);
  EXPECT_EQ(hub.context.counters[counter::malformed_frames], 1U);
  EXPECT_EQ(at_a.closures.size() + at_hub.closures.size(), 0U);
}

TEST_F(rdma_device, requests_that_never_say_hello_get_few_buffers_and_hold_up_no_link) {
  auto [at_a, at_b] = connect(a, b);
  const auto before = receive_buffers(b);
  std::vector<std::shared_ptr<queue_pair>> silent;
  while (silent.size() < 2 * max_equipped_strangers)
    silent.push_back(request_from(rdma_address(2 + silent.size())).second);
  run_until([&] { return actors.count("link") == 2 + silent.size(); });
  expect_round_trip(at_a, at_b);
  EXPECT_EQ(actors.count("CQ poller"), 2 + max_equipped_strangers);
  EXPECT_LE(receive_buffers(b), before + max_equipped_strangers * seat_buffers);

  silent.clear();
  wait_for_links(2);
  run_until([&] {
    if (!std::exchange(at_b.datagrams, {}).empty() || at_a.next_number == 2)
      at_a.send(pattern(200'000));
    return receive_buffers(b) == before;
  });
  auto [new_a, new_b] = connect(a, b);
  expect_round_trip(new_a, new_b);
}

TEST_F(rdma_device, a_link_that_overlaps_too_many_waits_for_one_to_end_but_not_for_ever) {
  for (std::size_t i = 0; i <= max_overlaps / 2; ++i)
    connect(b, a);
  b.context.settings.connect_timeout = 6s;
  const auto began = rt::clock::now();
  auto [at_b, at_a] = connect(b, a);
  EXPECT_GT(rt::clock::now() - began, 1s);
  expect_round_trip(at_a, at_b);

  b.context.settings.connect_timeout = 1h;
  close(b.links[0]);
  close(b.links[1]);
  auto [new_b, new_a] = connect(b, a);
  expect_round_trip(new_a, new_b);
}

TEST_F(rdma_device, an_error_of_an_idle_queue_pair_ends_its_link_at_once) {
  auto [kept_a, kept_b] = connect(a, b);
  for (const auto type : {IBV_EVENT_QP_FATAL, IBV_EVENT_QP_REQ_ERR, IBV_EVENT_QP_ACCESS_ERR,
                          IBV_EVENT_QP_LAST_WQE_REACHED}) {
    const auto& lost = connect(a, b).second;
    ASSERT_TRUE(pass_on({.element = {.qp = staged.newest}, .event_type = type}));
    wait_for_links(2);
    EXPECT_THAT(lost.closures.at(0).text, HasSubstr(ibv_event_type_str(type)));
  }
  expect_round_trip(kept_a, kept_b);
}

TEST_F(rdma_device, a_shared_queue_that_fails_ends_its_links_and_is_replaced) {
  const auto& lost = connect(a, b).second;
  ASSERT_TRUE(pass_on({.element = {.srq = staged.newest->srq}, .event_type = IBV_EVENT_SRQ_ERR}));
  wait_for_links(0);
  EXPECT_EQ(lost.closures.at(0).text, "the RDMA receive queue has failed");
  EXPECT_EQ(receive_buffers(b), 0U);
  auto [at_a, at_b] = connect(a, b);
  expect_round_trip(at_a, at_b);
}

TEST_F(rdma_device, events_about_the_queues_of_a_program_that_embeds_the_node_are_passed_over) {
  auto [at_a, at_b] = connect(a, b);
  const verbs_handle<ibv_pd, ibv_dealloc_pd> theirs{ibv_alloc_pd(staged.newest->context)};
  ibv_qp pair{.pd = theirs.get()};
  ibv_srq shared{.pd = theirs.get()};
  EXPECT_TRUE(pass_on({.element = {.qp = &pair}, .event_type = IBV_EVENT_QP_LAST_WQE_REACHED}));
  for (const auto type : {IBV_EVENT_SRQ_LIMIT_REACHED, IBV_EVENT_SRQ_ERR})
    EXPECT_TRUE(pass_on({.element = {.srq = &shared}, .event_type = type}));
  expect_round_trip(at_a, at_b);
}

TEST_F(rdma_device, one_that_speaks_iwarp_is_not_used_and_both_ends_learn_why) {
  const auto [caller, queue] = request_from(rdma_address(3));
  auto& transport = caller->get()->verbs->device->transport_type;
  const auto real = std::exchange(transport, IBV_TRANSPORT_IWARP);
  const auto answer = await_event(*caller);
  const auto dialing = dial(a, b.address);
  const auto trying = try_out_devices(make_budget());
  transport = real;
  const std::string reason = "the RDMA device rxe0 speaks iWARP, which rdsd does not use";
  EXPECT_EQ(answer.as_failure().text, "the peer refused RDMA: " + reason);
  EXPECT_EQ(dialing.text, reason);
  ASSERT_FALSE(trying);
  EXPECT_EQ(trying.error().text, reason);
}

TEST_F(rdma_device, a_queue_pair_that_finds_no_memory_is_tried_again_and_then_names_the_limit) {
  constexpr int tries_with_less_inline = 4;
  staged.queue_pairs_refused = tries_with_less_inline;
  auto [at_a, at_b] = connect(a, b);
  expect_round_trip(at_a, at_b);
  staged.queue_pairs_refused = 2 * tries_with_less_inline;
  EXPECT_THAT(dial(a, b.address).text, HasSubstr("under a locked-memory limit of 8192 KiB"));
}

TEST_F(rdma_device, a_listener_whose_address_has_moved_makes_way_for_a_new_one) {
  const auto reviews = std::make_shared<int>(0);
  b.driver->on_change = [reviews] { ++*reviews; };
  staged.in_place_of_request = RDMA_CM_EVENT_ADDR_CHANGE;
  dial(a, b.address);
  run_until([&] { return *reviews > 0; });
  EXPECT_TRUE(cm_id::listen({b.address, native_rdma_port}));
  ASSERT_TRUE(b.driver->listen(b.address));
  auto [at_a, at_b] = connect(a, b);
  expect_round_trip(at_a, at_b);
}

// Each node has the device open as a loop has, and only one of them gets to read the event.
TEST_F(rdma_device, all_that_use_a_device_learn_of_its_failure) {
  connect(a, b);
  raise({.event_type = IBV_EVENT_DEVICE_FATAL});
  wait_for_links(0);
  EXPECT_EQ(a.context.counters[counter::rdma_devices_removed], 1U);
  EXPECT_EQ(b.context.counters[counter::rdma_devices_removed], 1U);
  auto [at_a, at_b] = connect(a, b);
  expect_round_trip(at_a, at_b);
}

TEST_F(rdma_device, a_link_that_hears_of_a_removal_starts_a_review_of_devices) {
  auto [at_a, at_b] = connect(a, b);
  expect_round_trip(at_a, at_b);
  const auto reviews = std::make_shared<int>(0);
  b.driver->on_change = [reviews] { ++*reviews; };
  staged.in_place_of_disconnection = RDMA_CM_EVENT_DEVICE_REMOVAL;
  close(at_a);
  run_until([&] { return *reviews > 0 && !at_b.closures.empty(); });
  EXPECT_EQ(at_b.closures[0].text, device_was_removed().text);
}

TEST_F(rdma_device, a_recall_that_the_device_met_while_the_process_stood_still_resets_nothing) {
  auto [at_a, at_b] = connect(a, b);
  expect_round_trip(at_a, at_b);
  const auto run_actors_but_poll_nothing = [&] {
    while (actors.ready_count() > 0)
      actors.step(0);
  };
  run_until([&] { return !home.is_polling(); });
  const auto before = a.context.counters[counter::rdma_bytes_zero_copy];
  at_a.send(pattern(20'000));
  run_actors_but_poll_nothing();
  ASSERT_GT(a.context.counters[counter::rdma_bytes_zero_copy], before);
  rt::tell(at_a.info.handle, return_borrowed{});
  run_actors_but_poll_nothing();
  std::this_thread::sleep_for(2 * recall_timeout);
  run_until([&] { return !at_b.datagrams.empty() || !at_a.closures.empty(); });
  ASSERT_EQ(at_a.closures.size(), 0U);
  at_b.datagrams.clear();
  expect_round_trip(at_a, at_b);
}

TEST_F(rdma_device, works_over_ipv6_and_through_wildcards_of_both_families) {
  a.driver->stop_listening(a.address);
  b.driver->stop_listening(b.address);
  auto& a6 = add_node(rdma_address6(0));
  a6.driver->stop_listening(a6.address);
  ASSERT_TRUE(b.driver->listen(b.address.wildcard()));
  ASSERT_TRUE(b.driver->listen(a6.address.wildcard()));
  auto [at_a, at_b] = connect(a, b);
  expect_round_trip(at_a, at_b);
  b.address = rdma_address6(1);
  auto [at_a6, at_b6] = connect(a6, b);
  expect_round_trip(at_a6, at_b6);
}

TEST_F(rdma_device, a_hello_that_overtakes_the_established_event_is_processed) {
  // No descriptor is looked at from here on, so the link's poller must not have gone to sleep.
  home.set_poll_window(rt::loop::busy);
  std::unique_ptr<raw_peer> peer;
  for (const auto deadline = rt::clock::now() + 60s; !home.is_polling();) {
    ASSERT_LT(rt::clock::now(), deadline);
    peer.reset();
    wait_for_links(0);
    peer = std::make_unique<raw_peer>(*this, rdma_address(2), b.address);
    home.advance_to(home.now());
  }
  ASSERT_EQ(peer->next_event().type, RDMA_CM_EVENT_ESTABLISHED);
  peer->send_hello();
  poll_until([&] { return !b.links.empty(); });
  EXPECT_EQ(b.links[0].info.theirs.from, rdma_address(2));
}

TEST_F(rdma_device, malformed_input_ends_that_link_only_and_is_counted) {
  auto [at_a, at_b] = connect(a, b);
  const std::vector<std::byte> zeros(fragment_header_bytes);
  const std::vector<std::pair<std::string, std::function<void(raw_peer&)>>> cases{
      {"shorter than a header", [&](raw_peer& peer) { peer.send_fragment({zeros.data(), 5}); }},
      {"bad header checksum", [&](raw_peer& peer) { peer.send_fragment(zeros); }},
      {"middle of a frame", [&](raw_peer& peer) { peer.send_packet({zeros.data(), 3}); }},
  };
  for (const auto& [complaint, misbehave] : cases) {
    raw_peer peer{*this, rdma_address(2), b.address};
    auto& link = greet(peer);
    misbehave(peer);
    run_until([&] { return !link.closures.empty(); });
    EXPECT_THAT(link.closures[0].text, HasSubstr(complaint));
    EXPECT_THAT(peer.next_event().type,
                testing::AnyOf(RDMA_CM_EVENT_DISCONNECTED, RDMA_CM_EVENT_REJECTED));
  }
  EXPECT_EQ(b.context.counters[counter::malformed_frames], cases.size());
  expect_round_trip(at_a, at_b);
}

TEST_F(rdma_device, a_request_from_another_program_is_rejected_with_the_reason) {
  raw_peer peer{*this, rdma_address(2), b.address, std::vector<std::byte>(8)};
  EXPECT_THAT(peer.next_event().as_failure().text, HasSubstr("not an rdsd node"));
  EXPECT_EQ(b.context.counters[counter::links_rejected], 1U);
}

TEST_F(rdma_device, a_peer_that_grants_no_more_credits_times_out) {
  raw_peer peer{*this, rdma_address(2), b.address};
  auto& link = greet(peer);
  link.send(pattern(2 * fragment_bytes));
  run_until([&] { return !link.closures.empty(); });
  EXPECT_EQ(link.closures[0].text, "the peer has taken nothing for 10 s");
}

TEST_F(rdma_device, many_errors_at_once_close_a_link_once_and_spare_its_replacement) {
  auto [old_a, old_b] = connect(a, b);
  old_a.send(pattern(2'000'000));
  old_b.send(pattern(2'000'000));
  run_until([&] { return b.context.counters[counter::rdma_completions] > 10; });
  for (std::size_t i = 0; i < 2; ++i) {
    actors.kill("refill worker", i);
    actors.kill("CQ poller", i);
  }
  close(old_a);
  close(old_b);
  auto [new_a, new_b] = connect(a, b);
  expect_round_trip(new_a, new_b);
  wait_for_links(2);
  EXPECT_EQ(old_a.closures.size(), 1U);
  EXPECT_EQ(old_b.closures.size(), 1U);
  EXPECT_EQ(new_a.closures.size() + new_b.closures.size(), 0U);
}

TEST_F(rdma_device, a_failed_actor_of_any_kind_costs_one_link) {
  auto [kept_a, kept_b] = connect(a, b);
  for (const auto* kind : {"link", "CQ poller", "refill worker"}) {
    SCOPED_TRACE(kind);
    auto [lost_a, lost_b] = connect(a, b);
    lost_a.send(pattern(1'000'000));
    lost_b.send(pattern(1'000'000));
    actors.kill(kind, actors.count(kind) - 1); // The newest refill worker is that of a ring.
    wait_for_links(2);
    EXPECT_EQ(lost_a.closures.size(), 1U);
    EXPECT_EQ(lost_b.closures.size(), 1U);
    expect_round_trip(kept_a, kept_b);
  }
  EXPECT_EQ(a.context.counters[counter::actor_failures] +
                b.context.counters[counter::actor_failures],
            2U);
}

TEST_F(rdma_device, a_shared_queue_whose_worker_fails_is_replaced) {
  auto& c = add_node(rdma_address(2));
  const std::array lost{&connect(c, b).second, &connect(c, b).second};
  EXPECT_EQ(actors.count("refill worker"), 2U);
  actors.kill("refill worker", 1);
  wait_for_links(0);
  for (const auto* each : lost)
    EXPECT_EQ(each->closures.at(0).text, "its refill worker failed");
  auto [at_c, at_b] = connect(c, b);
  expect_round_trip(at_c, at_b);
}

// A buffer that was not given back would soon use up the cap.
TEST_F(rdma_device, links_that_break_under_load_leave_nothing_behind) {
  std::optional<std::ptrdiff_t> descriptors;
  for (std::uint64_t round = 0; round < 40; ++round) {
    auto [at_a, at_b] = connect(a, b);
    const auto whole = pattern(300'000);
    const auto completions = b.context.counters[counter::rdma_completions];
    at_a.send(whole);
    at_b.send(whole);
    run_until(
        [&] { return b.context.counters[counter::rdma_completions] >= completions + round / 2; });
    close(round % 2 == 0 ? at_a : at_b);
    wait_for_links(0);
    EXPECT_TRUE(at_b.datagrams.empty() || at_b.datagrams == std::vector{whole});
    descriptors = std::min(descriptors.value_or(PTRDIFF_MAX), open_descriptors());
  }
  run_until([&] { return open_descriptors() <= descriptors; });
  EXPECT_EQ(receive_buffers(a), 0U);
  EXPECT_LT(b.context.counters[counter::rdma_receive_buffers_removed], receive_buffers(b))
      << "the shared queue was replaced";

  // The shared queue holds as many as its pool believes: so many sends all find a receive.
  const auto unready = device_counter("send_rnr_err");
  raw_peer peer{*this, rdma_address(2), b.address};
  ASSERT_EQ(peer.next_event().type, RDMA_CM_EVENT_ESTABLISHED);
  for (std::size_t i = 0; i < receive_buffers(b); ++i)
    peer.send_hello_and_wait();
  EXPECT_EQ(device_counter("send_rnr_err"), unready);
}

TEST_F(rdma_device, at_the_memory_cap_a_link_is_refused_with_the_reason_until_another_ends) {
  auto& small = add_node(rdma_address(2), std::size_t{768} << 10);
  failure refusal;
  while (refusal.code == 0 && small.links.size() < 20) {
    b.address = rdma_address(3 + small.links.size()); // Overlapping links would have to wait.
    refusal = dial(b, small.address);
  }
  b.address = rdma_address(1);
  EXPECT_EQ(refusal.text,
            "the peer refused RDMA: RDMA memory is capped at 768 KiB and links need 1024 KiB: "
            "raise --rdma-memory");
  EXPECT_THAT(dial(small, b.address).text, HasSubstr("capped at 768 KiB"));
  expect_round_trip(b.links.back(), small.links.back(), 1'000'000);
  EXPECT_GT(small.context.counters[counter::rdma_refills_capped], 0U);

  const auto deadline = rt::clock::now() + 60s;
  close(small.links.front());
  wait_for_links(2 * (small.links.size() - 1));
  while (dial(b, small.address).code != 0) // Its seat is free once its queue pair is detached.
    ASSERT_LT(rt::clock::now(), deadline);
  expect_round_trip(b.links.back(), small.links.back());
}

TEST_F(rdma_device, an_address_without_a_device_is_named) {
  for (const auto& address : {plain_address(0), *ip_address::parse("127.0.0.1")}) {
    const auto complaint = "no RDMA device has the address " + to_string(address);
    EXPECT_EQ(a.driver->listen(address).error().text, complaint);
    a.address = address;
    EXPECT_EQ(dial(a, b.address).text, complaint);
  }
}

TEST_F(rdma_device, a_peer_that_cannot_be_reached_is_reported_without_a_timeout) {
  EXPECT_EQ(dial(a, rdma_address(2)).text, "the peer does not listen for RDMA links");
  EXPECT_EQ(dial(a, plain_address(0)).text,
            "no RDMA device has the address " + to_string(plain_address(0)));
}

TEST_F(rdma_device, a_peer_that_never_answers_is_given_up_at_the_connect_timeout) {
  const auto deaf = cm_id::listen({rdma_address(2), native_rdma_port});
  ASSERT_TRUE(deaf);
  a.context.settings.connect_timeout = 500ms;
  EXPECT_EQ(dial(a, rdma_address(2)).text, "the peer did not answer over RDMA within 500 ms");
  wait_for_links(0);
}

TEST(rdma_locked_memory, root_of_a_user_namespace_is_not_taken_to_be_exempt) {
  const auto limit = claim_locked_memory();
  ASSERT_TRUE(limit);
  const auto become_root_and_look = [&] {
    if (unshare(CLONE_NEWUSER) != 0)
      std::_Exit(2);
    std::_Exit(claim_locked_memory() == limit ? 0 : 1);
  };
  EXPECT_EXIT(become_root_and_look(), testing::ExitedWithCode(0), "");
}

TEST_F(rdma_device, an_address_has_one_listener_at_a_time) {
  auto [at_a, at_b] = connect(a, b);
  EXPECT_TRUE(b.driver->listen(b.address));
  EXPECT_EQ(a.driver->listen(b.address).error().code, EADDRINUSE);
  EXPECT_EQ(a.driver->listen(b.address.wildcard()).error().code, EADDRINUSE);
  b.driver->stop_listening(b.address);
  EXPECT_TRUE(a.driver->listen(b.address));
  expect_round_trip(at_a, at_b);
}

} // namespace
} // namespace rdsd::rdma::test
