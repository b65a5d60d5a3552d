// What raises each kind of event, and what the first errors and the congestion log make of it.
#include "integration/events/support.hpp"
#include "integration/harness/two_hosts.hpp"

#include <sys/resource.h>

#include <list>

namespace rdsd::harness {
namespace {

TEST(node_events, tell_the_story_of_a_peer_and_its_link) {
  const node a{{.flags = {"--threads", "2"}}};
  node b;
  auto events = watch_of(a);
  const client near{a};
  warm_up(near, client{b});
  const auto met = take_until(events, kind::peer_up);
  ASSERT_THAT(kinds_in(met), ElementsAre("link_up", "peer_up"));
  EXPECT_EQ(met[0].local.value().address(), to_string(a.address()));
  EXPECT_EQ(met[0].remote.value().address(), to_string(b.address()));
  EXPECT_EQ(met[0].transport, rds::link_transport::tcp);
  EXPECT_LT(abs(std::chrono::system_clock::now() - met[0].time), patience());

  a.reset_links();
  warm_up(near, client{b});
  const auto reset = take_until(events, kind::link_up);
  ASSERT_THAT(kinds_in(reset), ElementsAre("link_lost", "link_up")) << "the peer was never down";
  EXPECT_EQ(reset[0].text, "reset by the operator");

  b.lose_state();
  near.send(b.at(0), "");
  const auto down = await_event(events, kind::peer_down);
  EXPECT_EQ(down.priority, rds::priority::urgent);
  EXPECT_THAT(down.text, HasSubstr("refused"));
  b.start();
  EXPECT_THAT(kinds_in(take_until(events, kind::peer_up)), Contains("peer_restarted"));

  const auto first = a.status().at("first_errors").at("link_lost");
  EXPECT_EQ(first.at("id"), reset[0].id) << "a second error leaves the first as it was";
  EXPECT_EQ(first.at("text"), "reset by the operator");
  EXPECT_GE(first.at("total"), 2);
  EXPECT_THAT(rdsctl(a, {"errors"}), AllOf(HasSubstr("reset by the"), HasSubstr("peer_down")));
}

TEST(node_events, do_not_call_a_peer_down_that_nobody_has_dialed) {
  const configured_node a;
  const node b;
  auto events = watch_of(a);
  warm_up(client{a}, client{b});
  a.reload("connect-timeout = 200");
  a.reset_links();
  EXPECT_THAT(kinds_in(take_until(events, kind::peer_idle)), Not(Contains("peer_down")));
  EXPECT_FALSE(a.status().at("first_errors").contains("peer_down"));
}

TEST(node_events, follow_a_rail_and_the_redundancy_that_it_gives) {
  if (!two_hosts::is_available())
    GTEST_SKIP() << "this user cannot make networks";
  const two_hosts net;
  const node a{net.options(0)};
  const node b{net.options(1)};
  auto events = watch_of(a);
  warm_up(client{a}, client{b});
  await_event(events, kind::redundancy_changed);
  net.run(0, "ip link set rail1 down");
  EXPECT_EQ(await_event(events, kind::rail_down).local.value().address(),
            to_string(two_hosts::address(0, 1)));
  await_event(events, kind::redundancy_changed);
  net.run(0, "ip link set rail1 up");
  await_event(events, kind::rail_up);
  rdsctl(a, {"link", "disable", to_string(two_hosts::address(0, 0))});
  EXPECT_THAT(kinds_in(take_until(events, kind::link_closed)), Contains("configuration_changed"));
}

TEST(node_events, name_who_has_a_wrong_key_and_show_no_key) {
  const key_file ours{{1}};
  const key_file theirs{{2}};
  const node guarded{{.flags = ours.flags()}};
  const node stranger{{.flags = theirs.flags()}};
  auto events = watch_of(guarded, rds::priority::security);
  const client caller{stranger};
  caller.send(guarded.at(0), "");
  const auto seen = await_event(events, kind::key_violation);
  EXPECT_EQ(seen.remote.value().address(), to_string(stranger.address()));
  EXPECT_THAT(rdsctl(guarded, {"events"}) + rdsctl(guarded, {"errors", "--json"}),
              AllOf(HasSubstr("key_violation"), Not(HasSubstr("aaaaaaaa"))));
}

TEST(node_events, merge_a_flood_of_violations_and_count_each) {
  const node guarded{{.flags = {"--allow-peer", to_string(fresh_loopback_address())}}};
  auto events = watch_of(guarded, rds::priority::security);
  const auto stranger = fresh_loopback_address();
  constexpr std::uint64_t calls = 100;
  for (std::uint64_t i = 0; i < calls; ++i)
    ASSERT_TRUE(tcp_connect(stranger, guarded.at(tcp_port)));
  std::uint64_t counted = 0;
  std::uint64_t told = 0;
  for (; counted < calls; ++told)
    counted += await_event(events, kind::address_violation).count;
  EXPECT_EQ(counted, guarded.counter("addresses_refused"));
  EXPECT_LT(told, calls / 4);
  const auto first = guarded.status().at("first_errors").at("address_violation");
  EXPECT_EQ(first.at("remote"), to_string(stranger));
  EXPECT_EQ(first.at("total"), calls);

  const client inside{guarded};
  inside.send({stranger, 4000}, "");
  EXPECT_EQ(await_event(events, kind::address_violation).uid, geteuid());
  rdsctl(guarded, {"clear", "first_errors/address_violation"});
  EXPECT_EQ(rdsctl(guarded, {"errors"}), "no errors\n");
  EXPECT_EQ(rdsctl(guarded, {"clear", "first_errors"}), "cleared 0 counters\n");
}

TEST(node_events, tell_of_a_caller_that_breaks_the_protocol) {
  const node home;
  auto events = watch_of(home);
  const auto caller = fresh_loopback_address();
  const auto link = tcp_connect(caller, home.at(tcp_port));
  say(link, std::vector<std::byte>(200, std::byte{0x55}));
  EXPECT_EQ(await_event(events, kind::protocol_violation).remote.value().address(),
            to_string(caller));
}

TEST(node_events, tell_of_a_reload_and_quote_nothing_of_a_refused_file) {
  const configured_node home;
  auto events = watch_of(home);
  home.reload("");
  home.reload("probe-timeout = 300");
  const auto changed = events.next(patience()).value();
  EXPECT_EQ(changed.kind, kind::configuration_changed);
  EXPECT_THAT(changed.text, HasSubstr("probe-timeout"));
  EXPECT_THROW(home.reload("a-pasted-secret = 1"), std::runtime_error);
  EXPECT_THAT(await_event(events, kind::reload_refused).text, Not(HasSubstr("secret")));
}

TEST(node_events, tell_that_the_reserve_of_memory_is_in_use) {
  if (is_sanitized)
    GTEST_SKIP() << "a sanitizer's allocator ends the process when it runs out";
  const node home;
  auto events = watch_of(home, rds::priority::fatal);
  const auto daemon = home.process().pid();
  rlimit usual{};
  checked(::prlimit(daemon, RLIMIT_DATA, nullptr, &usual), "cannot read a limit");
  const rlimit tight{memory_bytes(daemon, "VmData"), usual.rlim_max};
  checked(::prlimit(daemon, RLIMIT_DATA, &tight, nullptr), "cannot set a limit");
  std::list<client> sockets;
  EXPECT_THROW(while (sockets.size() < 900) sockets.emplace_back(home), std::runtime_error);
  EXPECT_EQ(events.next(patience()).value().kind, kind::memory_low);
  checked(::prlimit(daemon, RLIMIT_DATA, &usual, nullptr), "cannot set a limit");
}

TEST(node_events, name_a_socket_that_is_dropped_for_a_corrupt_channel) {
  const shared_node home;
  auto events = watch_of(home);
  const client careless{home};
  const auto port = careless.name();
  home.channel_of(careless)->state().receive.head.place = cursor{1000, 0};
  client{home}.send(port, "draws the node's attention");
  const auto dropped = await_event(events, kind::socket_dropped);
  EXPECT_EQ(dropped.local.value().to_string(), to_string(port));
  EXPECT_THAT(dropped.text, HasSubstr("corrupt"));
}

struct congestion_events : testing::Test {
  congestion_events() { receiver.set_option(SOL_SOCKET, SO_RCVBUF, 16384); }

  void congest_and_drain() {
    sender.congest(receiver.name());
    drain();
  }
  void drain() {
    const auto sent = sender.sent_to(receiver.name());
    receiver.receive_next(sent - std::exchange(received, sent));
    ASSERT_EQ(sender.flush(), 0);
  }
  nlohmann::json log() const { return home.status().at("congestion_log"); }

  node home{{.flags = {"--threads", "2"}}};
  rds::watch events = watch_of(home);
  numbered_client sender{home, {1024, 1024}};
  numbered_client receiver{home, {1024, 1024}};
  std::size_t received = 0;
};

TEST_F(congestion_events, name_the_port_and_say_for_how_long) {
  sender.congest(receiver.name());
  const auto began = await_event(events, kind::port_congested);
  EXPECT_EQ(began.local.value().to_string(), to_string(receiver.name()));
  EXPECT_EQ(began.pid, getpid());
  EXPECT_THAT(rdsctl(home, {"congestion"}),
              AllOf(HasSubstr(to_string(receiver.name())), HasSubstr("ongoing")));
  const std::chrono::microseconds so_far{log().at(0).at("total_us").get<std::int64_t>()};
  EXPECT_GT(so_far.count(), 0);

  receiver.close();
  const auto ended = await_event(events, kind::port_cleared);
  EXPECT_GT(ended.duration, so_far / 2);
  ASSERT_EQ(log().size(), 1U);
  EXPECT_EQ(log().at(0).at("total_us"), ended.duration.count());
  EXPECT_TRUE(log().at(0).at("ended").is_string());
  EXPECT_THAT(rdsctl(home, {"get", "congestion_log"}), HasSubstr(began.local->to_string()));
  rdsctl(home, {"clear", "congestion_log"});
  EXPECT_EQ(rdsctl(home, {"congestion"}), "no congestion\n");
}

TEST_F(congestion_events, of_a_port_that_keeps_filling_are_merged_and_add_up) {
  const auto began = std::chrono::steady_clock::now();
  while (home.counter("ports_congested") < 200)
    congest_and_drain();
  std::uint64_t spells = 0;
  wait_for("the log to have every spell", [&] {
    spells = 0;
    for (const auto& each : log())
      spells += each.at("ended").is_null() ? 0 : each.at("spells").get<std::uint64_t>();
    return spells == home.counter("ports_congested");
  });
  const auto raised = static_cast<std::int64_t>(home.counter("events_raised"));
  EXPECT_LE(raised, 5 + 4 * ((std::chrono::steady_clock::now() - began) / std::chrono::seconds{1}));
}

} // namespace
} // namespace rdsd::harness
