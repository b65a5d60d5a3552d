// Subscribers on the node's own host: the library, rdsctl, and clients that misbehave.
#include "api/base/event_feed.hpp"
#include "integration/embedded/embedded.hpp"
#include "integration/events/support.hpp"

#include <poll.h>

namespace rdsd::harness {
namespace {

/// Speaks the feed itself, without the library's good manners.
class bare_subscriber {
public:
  explicit bare_subscriber(const node& home)
      : daemon_(value_of(control::daemon_connection::open(home.socket_path()))) {
    value_of(daemon_.ask({.what = control::verb::watch_events}));
  }

  int fd() const { return daemon_.fd(); }
  bool send(std::string_view bytes) const {
    return ::send(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL) > 0;
  }
  result<event_batch> receive() const {
    std::string bytes(max_batch_bytes, '\0');
    if (!polls(fd(), POLLIN))
      return failure{ETIMEDOUT, "no batch came"};
    bytes.resize(static_cast<std::size_t>(
        checked(::recv(fd(), bytes.data(), bytes.size(), 0), "cannot read a batch")));
    return parse_batch(bytes);
  }
  event_batch ask(const event_poll& poll) const {
    send(encode_poll(poll));
    return value_of(receive());
  }

private:
  control::daemon_connection daemon_;
};

std::uint64_t local_subscribers(const node& home) {
  return home.status().at("events").at("local_subscribers");
}

TEST(subscribers, all_see_an_event_under_one_id) {
  const configured_node home;
  auto events = watch_of(home);
  const auto follower = start_follower(home, {});
  change_settings(home);
  const auto id = await_event(events, kind::configuration_changed).id;
  await_printed(*follower, "configuration_changed");
  EXPECT_EQ(printed_events(follower->output()).at(0).at("id"), id);
  const auto listed = rdsctl(home, {"events", "--json"});
  ASSERT_THAT(kinds_in(listed), ElementsAre("node_started", "configuration_changed"));
  EXPECT_EQ(printed_events(listed)[1], printed_events(follower->output())[0]);
  EXPECT_THAT(rdsctl(home, {"events"}),
              HasSubstr(std::to_string(id) + " change   configuration_changed: "));
  EXPECT_EQ(rdsctl(home, {"events", "--priority", "Urgent"}), "");
}

TEST(subscribers, are_sent_an_event_again_until_they_acknowledge_its_id) {
  const configured_node home;
  const bare_subscriber line{home};
  const auto sent = line.ask({.wants_history = true});
  ASSERT_EQ(sent.events.size(), 1U);
  change_settings(home);
  EXPECT_EQ(line.ask({}).events, sent.events);
  auto wrong = sent.position;
  ++wrong.after.at(static_cast<std::size_t>(event_priority::change));
  EXPECT_EQ(line.ask({wrong}).events, sent.events);

  const auto next = line.ask({sent.position});
  ASSERT_EQ(next.events.size(), 1U);
  EXPECT_EQ(next.events[0].kind, node_event_kind::configuration_changed);
  EXPECT_EQ(line.ask({sent.position}).events, next.events) << "a repeat frees nothing more";
}

TEST(subscribers, poll_a_descriptor_that_is_readable_while_an_event_waits) {
  const configured_node home;
  change_settings(home);
  const daemon_choice choice{home.socket_path()};
  rds_watch* watch = rds_watch_open(RDSD_PRIORITY_INFO, RDSD_WATCH_HISTORY);
  ASSERT_NE(watch, nullptr) << rds_last_error();
  const int fd = rds_watch_fd(watch);
  rds_node_event event{};
  for (const char* name : {"node_started", "configuration_changed"}) {
    EXPECT_TRUE(polls(fd, POLLIN, {}));
    EXPECT_EQ(rds_watch_next(watch, &event, 0), 0);
    EXPECT_STREQ(rds_node_event_name(event.kind), name);
  }
  EXPECT_EQ(std::tuple(event.uid, event.partition, event.remote.any.sa_family),
            std::tuple(-1, -1, AF_UNSPEC));
  EXPECT_FALSE(polls(fd, POLLIN, {}));
  EXPECT_EQ(error_of(rds_watch_next(watch, &event, 0)), EAGAIN);
  EXPECT_EQ(error_of(rds_watch_next(watch, &event, 1)), ETIMEDOUT);
  EXPECT_EQ(error_of(rds_watch_next(watch, nullptr, 0)), EFAULT);
  change_settings(home);
  EXPECT_TRUE(polls(fd, POLLIN));
  EXPECT_EQ(rds_watch_next(watch, &event, 0), 0);
  rds_watch_close(watch);
  wait_for("the subscription to go", [&] { return local_subscribers(home) == 0; });

  EXPECT_EQ(rds_watch_open(RDSD_PRIORITY_INFO + 1, 0), nullptr);
  EXPECT_EQ(rds_watch_open(RDSD_PRIORITY_INFO, 2), nullptr);
  EXPECT_EQ(errno, EINVAL);
}

TEST(subscribers, carry_on_across_restarts_and_no_id_comes_twice) {
  configured_node home;
  auto events = watch_of(home);
  const auto follower = start_follower(home, {});
  std::ptrdiff_t restarts = 0;
  for (const bool keeps_state : {true, false}) {
    const client reason_to_keep_it{home};
    change_settings(home);
    const auto last = await_event(events, kind::configuration_changed).id;
    await_printed(*follower, "configuration_changed", ++restarts);
    keeps_state ? home.kill() : home.lose_state();
    EXPECT_EQ(events.next(patience()).value().kind, kind::contact_lost);
    home.start();
    const auto news = take_until(events, kind::node_started);
    ASSERT_THAT(kinds_in(news), ElementsAre("contact_restored", "missed", "node_started"));
    EXPECT_EQ(news[1].count, 0U);
    EXPECT_GT(news[2].id, last);
    await_printed(*follower, "node_started", restarts);
  }
  EXPECT_THAT(kinds_in(follower->output()), Contains("missed").Times(2));
}

TEST(subscribers, that_stall_lose_only_the_flooded_queue_and_are_told_how_much) {
  if (!private_network::is_available())
    GTEST_SKIP() << "this user cannot make a network";
  const private_network network;
  const configured_node home{"user-destinations = 4096", {.network = &network}};
  auto events = watch_of(home);
  change_settings(home, "user-destinations = 4096\n");
  const auto urgent = [&](const char* field) -> std::uint64_t {
    return home.status().at("events").at("queues").at("urgent").at(field);
  };
  // Nothing listens at these, so each is unreachable.
  for (std::uint32_t number = 0; number < 4000 && urgent("displaced") == 0;) {
    const client caller{home};
    caller.set_option(SOL_SOCKET, SO_LINGER, linger{1, 0});
    const auto before = home.counter("dials_failed");
    for (const auto end = number + 100; number < end; ++number)
      caller.send({ip_address::from(in_addr{htonl(0x7f000101 + number)}), 4000}, "");
    home.await_counter("dials_failed", before + 100);
  }
  ASSERT_GT(urgent("displaced"), 0U);
  EXPECT_EQ(urgent("queued"), 1024U);

  std::map<kind, std::uint64_t> told;
  wait_for("each to be read or counted", [&] {
    while (const auto next = events.try_next())
      told[next->kind] += next->kind == kind::missed ? next->count : 1;
    return told[kind::peer_unreachable] + told[kind::missed] ==
           urgent("queued") + urgent("displaced");
  });
  EXPECT_EQ(told[kind::configuration_changed], 1U);
  EXPECT_GT(told[kind::missed], 0U);
  EXPECT_EQ(told[kind::missed], home.counter("events_dropped"));
}

TEST(subscribers, that_talk_nonsense_or_never_read_cost_only_themselves) {
  const configured_node home;
  auto events = watch_of(home);
  const bare_subscriber babbler{home};
  babbler.send("nonsense");
  EXPECT_TRUE(says(failure_of(babbler.receive()), EPROTO, "wrong size"));
  EXPECT_TRUE(is_closed_by_peer(babbler.fd()));

  for (int i = 0; i < 30; ++i)
    change_settings(home);
  const bare_subscriber greedy{home};
  int sent = 0;
  while (sent < 5000 && greedy.send(encode_poll({.wants_history = true})))
    ++sent;
  EXPECT_LT(sent, 5000) << "it is cut off";
  await_event(events, kind::configuration_changed);
  wait_for("both to be forgotten", [&] { return local_subscribers(home) == 1; });
}

using subscribing_users = as_root;

TEST_F(subscribing_users, see_their_own_sockets_and_no_violations) {
  const shared_node home{{"--allow-peer", to_string(fresh_loopback_address())}};
  auto roots = watch_of(home);
  auto hers = as(alice, [&] { return watch_of(home); });
  auto his = as(bob, [&] { return watch_of(home); });
  const auto refused = tcp_connect(fresh_loopback_address(), home.at(tcp_port));
  await_event(roots, kind::address_violation);
  const auto receiver = home.open_as(alice);
  receiver.set_option(SOL_SOCKET, SO_RCVBUF, 16384);
  numbered_client sender{home, {1024, 1024}};
  sender.congest(receiver.name());
  EXPECT_EQ(await_event(roots, kind::port_congested).uid, alice);
  rdsctl(home, {"link", "drain", to_string(home.address())});

  EXPECT_THAT(kinds_in(take_until(hers, kind::configuration_changed)),
              ElementsAre("port_congested", "configuration_changed"));
  EXPECT_THAT(kinds_in(take_until(his, kind::configuration_changed)),
              ElementsAre("configuration_changed"));
  const daemon_choice choice{home.socket_path()};
  for (const auto& [user, entries] : {std::pair{alice, 1U}, std::pair{bob, 0U}}) {
    const auto status = nlohmann::json::parse(value_of(as(user, control::fetch_status)));
    EXPECT_EQ(status.at("congestion_log").size(), entries);
    EXPECT_EQ(status.at("first_errors"), nlohmann::json::object());
  }
}

TEST_F(subscribing_users, have_a_share_each) {
  const shared_node home;
  const auto subscribe = [&](uid_t user) { return as(user, [&] { return watch_of(home); }); };
  std::vector<rds::watch> hers;
  while (hers.size() < 16)
    hers.push_back(subscribe(alice));
  EXPECT_THAT([&] { subscribe(alice); },
              testing::ThrowsMessage<rds::error>(HasSubstr("its limit of 16 subscriptions")));
  const auto passing = as(alice, [&] { return bare_subscriber{home}; });
  passing.send(encode_poll({.is_last = true}));
  EXPECT_TRUE(says(failure_of(passing.receive()), EDQUOT, "its limit"));
  EXPECT_TRUE(is_closed_by_peer(passing.fd()));
  subscribe(bob);
  hers.pop_back();
  wait_for("its place to be free", [&] { return local_subscribers(home) == 15; });
  subscribe(alice);
}

TEST(subscribers, of_an_embedded_node_follow_it_to_its_end) {
  for (const int flags : {0, RDSD_NODE_DRIVEN}) {
    const node peer;
    embedded inside{flags};
    rds::watch events;
    const auto caller = inside.bind();
    caller.send(peer.at(0), "");
    EXPECT_EQ(await_event(events, kind::peer_up).remote.value().address(),
              to_string(peer.address()));
    inside.stop();
    EXPECT_THAT([&] { take_until(events, kind::node_fault); },
                testing::ThrowsMessage<rds::error>(HasSubstr("the embedded node has ended")));
  }
}

TEST(rdsctl_events, says_what_is_wrong_with_its_flags_or_its_daemon) {
  node home;
  for (const auto& [flags, complaint] :
       std::map<words, std::string>{{{"--new"}, "--new needs --follow"},
                                    {{"--priority", "high"}, "'high' is none of fatal"},
                                    {{"--timeout", "1"}, "--timeout needs --node"}}) {
    words command{"rdsctl", "events"};
    command.insert(command.end(), flags.begin(), flags.end());
    const auto refused = run_on(home, command);
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.errors, HasSubstr(complaint));
  }
  home.stop();
  const auto alone = run_on(home, {"rdsctl", "events", "--follow"});
  EXPECT_EQ(alone.status, 1);
  EXPECT_THAT(alone.errors, HasSubstr("no rdsd answers"));
}

} // namespace
} // namespace rdsd::harness
