// A user at a limit gets an error that names it, and other users notice nothing.
#include "integration/users/users.hpp"

#include <poll.h>
#include <sys/stat.h>

#include <list>

namespace rdsd::harness {
namespace {

using limit = as_root;

TEST_F(limit, on_sockets_counts_lingering_ones_and_outlasts_a_restart) {
  shared_node home{{"--user-sockets", "2"}};
  auto open = home.open_as(alice);
  home.open_as(alice).send({fresh_loopback_address(), 4000}, "lingers");
  for (int life = 0; life < 2; ++life) {
    EXPECT_TRUE(says(home.refusal_for(alice), EDQUOT,
                     "user 61001 is at its limit of 2 sockets (rdsd --user-sockets)"));
    EXPECT_EQ(home.counter("refusals_user_limit"), 1U);
    EXPECT_EQ(home.held_by(alice, "sockets"), 2U);
    exchange(home.open_as(bob), open);
    home.restart();
  }
  open.close();
  EXPECT_TRUE(eventually([&] { return home.refusal_for(alice).code == 0; }));
}

TEST_F(limit, on_destinations_refuses_new_addresses_until_dead_ones_are_given_up) {
  const shared_node home{{"--user-destinations", "3"}};
  const node known;
  const node unknown;
  const client old_friend{known};
  const client newcomer{unknown};
  const auto hers = home.open_as(alice);
  auto scanner = home.open_as(alice);
  exchange(hers, old_friend);
  for (int i = 0; i < 2; ++i)
    scanner.send({fresh_loopback_address(), 4000}, "nobody there");
  wait_for("three destinations", [&] { return home.held_by(alice, "destinations") == 3; });

  hers.send(newcomer.name(), "one too many");
  EXPECT_TRUE(says(failure_of(hers.flush()), EDQUOT, "--user-destinations"));
  exchange(hers, old_friend);
  exchange(hers, hers);
  exchange(home.open_as(bob), newcomer);
  exchange(hers, newcomer); // The node has the connection anyway.

  scanner.set_option(SOL_SOCKET, SO_LINGER, linger{1, 0});
  scanner.close();
  EXPECT_TRUE(eventually([&] { return home.held_by(alice, "destinations") == 1; }));
}

TEST_F(limit, on_destinations_counts_those_that_the_node_keeps_and_outlasts_restarts) {
  shared_node home{{"--user-destinations", "1"}};
  const node first;
  const client anchor{home};
  exchange(home.open_as(alice), client{first});
  for (int life = 0; life < 3; ++life) {
    const auto hers = home.open_as(alice);
    hers.send({fresh_loopback_address(), 4000}, "one too many");
    EXPECT_EQ(hers.flush(), EDQUOT);
    home.restart();
  }
}

TEST_F(limit, on_destinations_forgets_those_that_never_answered_while_the_socket_lives) {
  shared_node home{{"--user-destinations", "4"}};
  const node far;
  const auto prober = home.open_as(alice);
  const auto counts = [&](std::uint64_t destinations) {
    return eventually([&] { return home.held_by(alice, "destinations") == destinations; });
  };
  exchange(prober, client{far});
  for (int round = 0; round < 6; ++round) {
    const endpoint nobody{fresh_loopback_address(), 4000};
    prober.send(nobody, "anybody there?");
    ASSERT_TRUE(counts(2));
    if (round % 2 == 0)
      home.restart();
    prober.cancel(nobody);
    ASSERT_TRUE(counts(1));
  }
}

TEST_F(limit, on_destinations_lets_a_socket_with_events_follow_silent_ones_with_half) {
  const shared_node home{{"--user-destinations", "4"}};
  node late{{.started = false}};
  const auto prober = home.open_as(alice);
  prober.enable_events();
  for (int round = 0; round < 6; ++round) {
    const endpoint silent{round == 0 ? late.address() : fresh_loopback_address(), 4000};
    prober.send(silent, "anybody there?");
    take_event(prober, RDSD_EVENT_PEER_DOWN);
    prober.cancel(silent);
  }
  EXPECT_TRUE(eventually([&] { return home.held_by(alice, "destinations") == 2; }));
  late.start();
  EXPECT_EQ(destination_of(take_event(prober, RDSD_EVENT_PEER_UP)).address, late.address());
}

TEST_F(limit, on_destinations_follows_the_daemons_descriptors) {
  const shared_node home{{}, {.descriptor_limit = 256}};
  EXPECT_EQ(home.status().at("node").at("user_limits").at("destinations"), 32);
}

TEST_F(limit, on_clients_turns_further_connections_away) {
  const shared_node home{{"--user-clients", "3"}};
  std::list<control::daemon_connection> idle;
  while (idle.size() < 3)
    idle.push_back(home.connect_as(alice));
  EXPECT_TRUE(says(home.refusal_for(alice), EDQUOT, "3 connections to the daemon"));
  EXPECT_EQ(home.refusal_for(bob).code, 0);
  idle.clear();
  EXPECT_TRUE(eventually([&] { return home.refusal_for(alice).code == 0; }));
}

TEST_F(limit, on_clients_does_not_strand_a_datagram_whose_doorbell_is_turned_away) {
  for (const uid_t opener : {alice, bob}) {
    shared_node home{{"--user-clients", "3"}};
    const auto hers = home.open_as(opener);
    home.restart();
    std::list<control::daemon_connection> idle;
    while (idle.size() < 3)
      idle.push_back(home.connect_as(alice));
    const auto shared = home.channel_of(hers);
    wait_for("the daemon to stop polling", [&] { return shared->state().doorbell != 0; });
    as(alice, [&] { hers.send(hers.name(), "heard"); });
    EXPECT_TRUE(polls(hers.fd(), POLLIN));
    EXPECT_GE(home.counter("refusals_user_limit"), 1U);
  }
}

TEST_F(limit, on_descriptors_leaves_some_to_other_users) {
  const shared_node home{{}, {.descriptor_limit = 256}};
  std::list<client> hers;
  while (hers.size() < 256 && home.held_by(alice, "descriptors") + 3 <= 160)
    hers.emplace_back(home.open_as(alice)).enable_events();
  while (hers.size() < 256 && home.held_by(alice, "descriptors") < 160)
    hers.push_back(home.open_as(alice));
  EXPECT_TRUE(says(home.refusal_for(alice), EMFILE, "160 of the daemon's descriptors"));
  std::list<client> his;
  while (his.size() < 40)
    exchange(his.emplace_back(home.open_as(bob)), hers.front());
}

TEST_F(limit, a_connection_counts_until_the_descriptors_in_its_reply_are_taken) {
  const shared_node home;
  const auto line = home.connect_as(alice);
  const control::request opening{.what = control::verb::open};
  const auto ask = [&] { ::send(line.fd(), &opening, sizeof opening, MSG_NOSIGNAL); };
  ask();
  ASSERT_TRUE(polls(line.fd(), POLLIN));
  ask();
  ASSERT_TRUE(polls(line.fd(), POLLHUP));
  EXPECT_EQ(home.counter("sockets_opened"), 1U);
  EXPECT_EQ(home.held_by(alice, "clients"), 1U);
  for (control::reply dropped; ::recv(line.fd(), &dropped, sizeof dropped, 0) > 0;)
    continue;
  EXPECT_TRUE(eventually([&] { return home.held_by(alice, "clients") == 0; }));
}

TEST_F(limit, reports_cannot_be_hoarded) {
  const shared_node home;
  const control::request status{.what = control::verb::status};
  std::list<control::answer> reports;
  while (reports.size() < 32)
    reports.push_back(value_of(home.connect_as(alice).ask_last(status)));
  EXPECT_TRUE(says(failure_of(home.connect_as(alice).ask(status)), EDQUOT, "32 open requests"));
  EXPECT_TRUE(home.connect_as(bob).ask(status));

  const auto size = [&] { return ::lseek(reports.front().attached[0].get(), 0, SEEK_END); };
  EXPECT_GT(size(), 0);
  reports.front().connection.reset();
  EXPECT_TRUE(eventually([&] { return size() == 0; }));
  EXPECT_TRUE(home.connect_as(alice).ask(status));
}

} // namespace
} // namespace rdsd::harness
