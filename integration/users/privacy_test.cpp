// One user cannot see, disturb or pass for another.
#include "integration/users/users.hpp"

#include <linux/rds.h>
#include <poll.h>

namespace rdsd::harness {
namespace {

using privacy = as_root;
using texts = std::vector<std::string>;

TEST_F(privacy, status_shows_a_user_its_own_sockets_also_after_a_restart) {
  shared_node home;
  const auto hers = home.open_as(alice, 4000);
  const auto his = home.open_as(bob, 5000);
  for (int life = 0; life < 2; ++life) {
    EXPECT_EQ(as(alice, [&] { return home.column("sockets", "port"); }), texts{"4000"});
    EXPECT_EQ(as(bob, [&] { return home.column("sockets", "port"); }), texts{"5000"});
    EXPECT_EQ(as(bob, [&] { return home.column("users", "uid"); }), texts{"61002"});
    EXPECT_EQ(home.column("sockets", "uid"), (texts{"61001", "61002"}));
    home.restart();
  }
}

TEST_F(privacy, linuxs_info_options_leave_out_other_users_sockets_and_queues) {
  const shared_node home;
  const auto hers = home.open_as(alice);
  const auto his = home.open_as(bob);
  hers.send(hers.name(), "unread");
  ASSERT_EQ(hers.flush(), 0);
  const auto bytes_for = [](uid_t user, const client& socket, int option) {
    std::array<char, 1024> buffer{};
    socklen_t length = buffer.size();
    checked(
        as(user, [&] { return rds_getsockopt(socket.fd(), SOL_RDS, option, &buffer, &length); }),
        "cannot get the information");
    return length;
  };
  EXPECT_EQ(bytes_for(alice, hers, RDS_INFO_RECV_MESSAGES), sizeof(rds_info_message));
  EXPECT_EQ(bytes_for(bob, his, RDS_INFO_RECV_MESSAGES), 0U);
  EXPECT_EQ(bytes_for(bob, his, RDS_INFO_SOCKETS), sizeof(rds_info_socket));
  EXPECT_EQ(bytes_for(0, his, RDS_INFO_SOCKETS), 2 * sizeof(rds_info_socket));
}

TEST_F(privacy, only_root_and_the_daemons_user_steer_it) {
  const shared_node home{{}, {.user = service}};
  using control::verb;
  for (const auto what : {verb::reset_links, verb::enable_links, verb::drain_links,
                          verb::disable_links, verb::stop, verb::reload})
    EXPECT_TRUE(says(failure_of(home.connect_as(bob).ask({.what = what})), EPERM, "own user"));
  for (const uid_t user : {uid_t{0}, service})
    EXPECT_TRUE(home.connect_as(user).ask({.what = verb::reset_links}));
}

TEST_F(privacy, a_port_stays_its_users_while_datagrams_linger_on_it) {
  shared_node home;
  node late{{.started = false}};
  const auto try_bind = [&](uid_t user) {
    return as(user, [&] {
      const auto socket = client::unbound(home);
      return failure_of(socket.try_bind(home.at(4000)));
    });
  };
  auto hers = home.open_as(alice, 4000);
  EXPECT_TRUE(says(try_bind(bob), EADDRINUSE, "in use by another user"));
  hers.send(late.at(5000), "lingers");
  hers.close();
  for (int life = 0; life < 2; ++life) {
    EXPECT_TRUE(says(try_bind(bob), EADDRINUSE, "another user's datagrams are lingering"));
    EXPECT_EQ(try_bind(alice).code, 0);
    home.restart();
  }
  late.start();
  EXPECT_TRUE(eventually([&] { return try_bind(bob).code == 0; }));
}

TEST_F(privacy, a_port_with_nothing_lingering_is_free_to_all_at_once) {
  const shared_node home;
  for (int round = 0; round < 50; ++round)
    EXPECT_NO_THROW(home.open_as(round % 2 == 0 ? alice : bob, 4000));
}

TEST_F(privacy, knowing_a_sockets_cookie_gets_nothing_of_it) {
  const shared_node home;
  const auto hers = as(alice, [&] { return client::unbound(home); });
  const auto his = as(bob, [&] { return client::unbound(home); });
  const auto her_cookie = value_of(control::cookie_of(hers.fd()));
  const auto ask = [&](control::verb what, int shown) {
    // A bind takes its flags from the cookie's lowest bit.
    const auto cookie = what == control::verb::bind && shown >= 0
                            ? her_cookie & ~control::bind_needs_rdma
                            : her_cookie;
    return home.connect_as(bob).ask(
        {.what = what, .cookie = cookie, .address = home.address(), .port = 4000}, shown);
  };
  using control::verb;
  const auto unrelated = home.connect_as(bob);
  for (const auto what : {verb::share_channel, verb::share_events, verb::bind})
    for (const int shown : {-1, unrelated.fd()})
      EXPECT_FALSE(ask(what, shown));

  const auto file = value_of(ask(verb::share_channel, his.fd()));
  EXPECT_EQ(value_of(channel::mapping::open(file.attached[0].get()))->state().cookie,
            value_of(control::cookie_of(his.fd())));
  const auto descriptors = home.held_by(alice, "descriptors");
  EXPECT_TRUE(ask(verb::share_events, his.fd()));
  EXPECT_EQ(home.held_by(alice, "descriptors"), descriptors);
  EXPECT_EQ(home.held_by(bob, "descriptors"), descriptors + 2);
  EXPECT_TRUE(ask(verb::bind, his.fd()));
  EXPECT_EQ(his.name(), home.at(4000));
  EXPECT_EQ(hers.try_bind(home.at(5000)), 0);
}

TEST_F(privacy, rewriting_a_channel_neither_forges_nor_cancels_anothers_datagrams) {
  const shared_node home;
  const node far;
  const client receiver{far};
  const auto hers = home.open_as(alice);
  const auto his = home.open_as(bob);
  const auto his_name = his.name();
  auto his_channel = home.channel_of(his);
  his_channel->state().bound.store(hers.name());
  his_channel->state().id = hers.option<socket_id>(SOL_RDS, RDSD_SOCKET_ID);

  his.send(receiver.name(), "as if hers");
  EXPECT_EQ(receiver.receive().from, his_name);

  far.process().pause();
  hers.send(receiver.name(), "hers");
  his.send(receiver.name(), "his");
  his.cancel(receiver.name());
  far.process().resume();
  EXPECT_EQ(hers.flush(), 0);
}

TEST_F(privacy, a_socket_that_is_handed_over_works_and_stays_on_its_openers_account) {
  shared_node home;
  const auto hers = as(alice, [&] { return client::unbound(home); });
  const client receiver{home};
  home.restart();
  as(bob, [&] {
    ASSERT_EQ(hers.try_bind(home.at(0)), 0);
    exchange(hers, receiver);
  });
  EXPECT_EQ(home.held_by(alice, "sockets"), 1U);
  EXPECT_EQ(home.held_by(bob, "sockets"), 0U);
}

} // namespace
} // namespace rdsd::harness
