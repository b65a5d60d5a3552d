// Who reaches whom. `between_nodes` runs on every transport.
#include "api/control/asking.hpp"
#include "integration/dialect/scripted_kernel.hpp"
#include "integration/harness/steady_stream.hpp"
#include "integration/partitions/support.hpp"

#include <rdsd/watch.hpp>

namespace rdsd::harness {
namespace {

struct between_nodes : testing::Test {
  between_nodes() {
    const auto addresses = ipv4_test_addresses(files.size());
    for (std::size_t i = 0; i < files.size(); ++i) {
      files.at(i).write(red_and_blue);
      auto& added = net.add(addresses[i]);
      auto& flags = added.options().flags;
      flags.insert(flags.end(), {"--config", files.at(i).path(), "--threads", "2"});
      added.start();
    }
  }

  void reload(std::size_t which, std::string_view text) {
    files.at(which).write(text);
    reload_at(net[which].socket_path());
  }

  rds::watch watch(std::size_t which) {
    const daemon_choice choice{net[which].socket_path()};
    return rds::watch{rds::priority::security};
  }

  static rds::node_event next_violation(rds::watch& events) {
    for (;;)
      if (auto next = events.next(patience()).value();
          next.kind == rds::node_event_kind::partition_violation)
        return next;
  }

  std::array<config_file, 2> files;
  cluster net{std::vector<ip_address>{}};
};

TEST_F(between_nodes, only_members_of_one_partition_talk_and_no_two_limited_ones) {
  const std::array choices{"default", "default=limited", "red", "red=limited", "blue"};
  const std::array<std::string, 5> expected{"yy---", "y----", "--yy-", "--y--", "----y"};
  for (const std::size_t far : {0U, 1U}) {
    std::vector<client> receivers;
    receivers.reserve(choices.size());
    for (const auto* each : choices)
      receivers.push_back(member(net[far], each));
    for (std::size_t i = 0; i < choices.size(); ++i) {
      const auto sender = member(net[0], choices.at(i));
      // The larger travels in fragments.
      for (const std::size_t size : {10U, 140'000U}) {
        std::string reached;
        for (const auto& each : receivers)
          reached += reaches(sender, each, random_bytes(i, size)) ? 'y' : '-';
        EXPECT_EQ(reached, expected.at(i)) << choices.at(i) << " to node " << far;
      }
    }
    EXPECT_EQ(net[far].counter("refusals_partition"), 36U);
    EXPECT_EQ(net[far].status().at("discards").at("arrived_partition"), 36);
    const auto red = partition_row(net[far], "red");
    EXPECT_EQ(red.at("arrivals_refused"), 14);
    EXPECT_EQ(red.at("datagrams_delivered"), 6);
    EXPECT_EQ(red.at("bytes_delivered"), 3 * 140'010);
  }
  EXPECT_EQ(net[0].status().at("discards").at("refused_partition"), 72);
  const auto blue = partition_row(net[0], "blue");
  EXPECT_EQ(blue.at("sends_refused"), 16);
  EXPECT_EQ(blue.at("datagrams_acknowledged"), 4);
  EXPECT_EQ(blue.at("bytes_acknowledged"), 2 * 140'010);
}

TEST_F(between_nodes, the_sender_learns_each_refusal_and_its_reason) {
  const auto sender = member(net[0], "red");
  const auto receiver = member(net[1], "blue");
  sender.set_option(SOL_RDS, RDSD_STOP_ON_FAILURE, 1);
  sender.enable_events();
  sender.send(receiver.name(), "no", 1);
  EXPECT_THAT(take_outcomes(sender, 1).at(receiver.name()), ElementsAre("#1 refused: partition"));
  EXPECT_EQ(sender.try_send(receiver.name(), "stopped"), EPIPE);
  EXPECT_TRUE(reaches(member(net[0], "blue"), receiver));
  sender.resume(receiver.name());
  EXPECT_FALSE(reaches(sender, receiver));
}

TEST_F(between_nodes, a_violation_raises_an_event_that_names_both_ends_on_the_node_of_each) {
  std::array events{watch(0), watch(1)};
  const auto sender = member(net[0], "red=limited");
  const auto far = member(net[1], "blue");
  const auto near = member(net[0], "red=limited");
  const auto expect = [&](std::size_t at, const client& own, const client& other, const char* why) {
    const auto event = next_violation(events.at(at));
    EXPECT_EQ(event.local.value().to_string(), to_string(own.name()));
    EXPECT_EQ(event.remote.value().to_string(), to_string(other.name()));
    EXPECT_TRUE(event.partition == 7 && event.count == 1 && event.uid == ::geteuid());
    EXPECT_THAT(event.text, HasSubstr(why));
  };
  EXPECT_FALSE(reaches(sender, far));
  expect(1, far, sender, "on arrival: the sender is in another partition");
  expect(0, sender, far, "sent in vain");
  EXPECT_FALSE(reaches(sender, near));
  expect(0, near, sender, "both are limited members");
}

TEST_F(between_nodes, a_reload_lowers_withdraws_and_restores_the_grant_of_open_sockets) {
  const auto server = member(net[0], "red");
  const std::array guests{member(net[0], "red=limited"), member(net[1], "red=limited")};
  const auto far_server = member(net[1], "red");
  for (const auto& each : guests)
    EXPECT_TRUE(reaches(server, each));

  reload(0, "partition = red:7 *=limited");
  EXPECT_EQ(standing_of(server), "red limited");
  for (const auto& each : guests)
    EXPECT_FALSE(reaches(server, each) || reaches(each, server));
  EXPECT_TRUE(reaches(server, far_server));

  far_server.send(server.name(), "from before");
  ASSERT_EQ(far_server.flush(), 0);
  reload(0, "partition = red:7");
  EXPECT_EQ(standing_of(server), "red none");
  EXPECT_EQ(server.receive().payload, "from before");
  const auto refused_there = net[1].counter("refusals_partition");
  EXPECT_FALSE(reaches(server, far_server) || reaches(far_server, server));
  EXPECT_EQ(net[1].counter("refusals_partition"), refused_there) << "it has left the node";
  EXPECT_EQ(partition_row(net[0], "red").at("withdrawn_sockets"), 2);

  reload(0, "partition = renamed:7 *");
  EXPECT_EQ(standing_of(server), "renamed full");
  EXPECT_EQ(standing_of(guests[0]), "renamed limited");
  EXPECT_TRUE(reaches(server, guests[1]));
  EXPECT_EQ(net[0].counter("memberships_changed"), 5U);
}

TEST_F(between_nodes, a_lingering_socket_loses_its_grant_too) {
  const auto receiver = member(net[1], "red");
  net[1].stop();
  member(net[0], "red").send(receiver.name(), "lingers");
  net[0].await_column("sockets", "state", {"lingering"});
  reload(0, "partition = red:7");
  net[1].start();
  net[0].await_counter("datagrams_refused", 1);
  EXPECT_EQ(partition_row(net[0], "red").at("sends_refused"), 1);
  EXPECT_FALSE(receiver.try_receive());
}

TEST_F(between_nodes, memberships_outlive_the_daemons_and_follow_the_table_of_the_next) {
  const auto guest = member(net[0], "red=limited");
  const auto server = member(net[1], "red");
  const auto other_guest = member(net[1], "red=limited");
  const auto outsider = member(net[1], "default");
  net[0].restart();
  net[1].restart();
  EXPECT_TRUE(reaches(guest, server));
  EXPECT_FALSE(reaches(guest, other_guest) || reaches(guest, outsider));
  files[0].write("# no partitions");
  net[0].restart();
  EXPECT_FALSE(reaches(guest, server) || reaches(guest, outsider));
  EXPECT_EQ(standing_of(guest), " none");
  EXPECT_TRUE(reaches(member(net[0], ""), outsider));
}

TEST_F(between_nodes, whose_tables_differ_it_is_the_number_that_counts) {
  reload(1, "partition = crimson:7 *, blue:10 *");
  EXPECT_TRUE(reaches(member(net[0], "red"), member(net[1], "crimson")));
  EXPECT_FALSE(reaches(member(net[0], "blue"), member(net[1], "blue")));
}

TEST_F(between_nodes, no_table_keeps_pings_and_questions_out) {
  const auto withdrawn = member(net[0], "red");
  reload(0, "partition = default, blue:9 *=limited");
  reload(1, "partition = default");
  const auto limited = member(net[0], "blue");
  for (const auto* asker : {&withdrawn, &limited}) {
    for (const std::size_t far : {0U, 1U}) {
      asker->send(net[far].at(ping_port), "");
      EXPECT_EQ(asker->receive().from, net[far].at(ping_port));
      const auto answer = control::ask(asker->fd(), net[far].address(), service_kind{200}, 1, {},
                                       std::chrono::steady_clock::now() + patience());
      EXPECT_EQ(value_of(answer).header.status, answer_status::unknown_service);
    }
  }
  EXPECT_EQ(run_on(net[1], {"rdsctl", "ping", "--count", "1", to_string(net[0].address())}).status,
            0);
}

TEST_F(between_nodes, a_flood_of_violations_is_merged_and_members_go_on) {
  auto events = watch(1);
  const auto began = std::chrono::steady_clock::now();
  numbered_client sender{member(net[0], "red"), {}};
  numbered_client receiver{member(net[1], "red"), {}};
  const auto stranger = member(net[0], "blue");
  const auto count = volume(50'000, 2'000);
  {
    const steady_stream stream{sender, receiver};
    const auto target = receiver.name();
    for (std::size_t i = 0; i < count; ++i)
      stranger.send(target, "let me in");
    EXPECT_EQ(stranger.flush(), EACCES);
    stream.await_progress();
  }
  EXPECT_EQ(stranger.backlog().refused, count);
  EXPECT_EQ(net[1].counter("refusals_partition"), count);
  std::uint64_t told = 0;
  int raised = 0;
  for (; told < count; ++raised)
    told += next_violation(events).count;
  EXPECT_EQ(told, count);
  EXPECT_LE(raised, 2 * (2 + (std::chrono::steady_clock::now() - began) / std::chrono::seconds{1}));
  EXPECT_EQ(net[1].counter("links_lost"), 0U);
  EXPECT_LT(std::ranges::count(net[1].log(), '\n'), 20);
}

struct kernel_and_partitions : lower_kernel {
  kernel_and_partitions() {
    home.options().flags = {"--partition", "red:7 *"};
    home.restart(SIGTERM);
  }
};

TEST_F(kernel_and_partitions, it_is_a_full_default_member_and_is_given_only_what_those_send) {
  const auto wire = link_up();
  const auto red = member(home, "red", 4001);
  const auto limited = member(home, "default=limited", 4002);
  for (const auto* each : {&red, &limited}) {
    each->send(kernel.at(its_port), "kept here");
    EXPECT_EQ(each->flush(), EACCES);
  }
  socket.send(kernel.at(its_port), "as ever");
  kernel.take_and_prove(wire, 1);
  EXPECT_THAT(kernel.delivered, ElementsAre("as ever"));

  kernel.send(wire, its_port, 4001, "not for red");
  kernel.send(wire, service_port, 4001, "no answer of a node");
  kernel.send(wire, its_port, 4002, "for a limited member");
  EXPECT_EQ(limited.receive().payload, "for a limited member");
  home.await_counter("refusals_partition", 2);
  red.send(kernel.at(ping_port), "");
  kernel.pong(wire, kernel.read_until(wire, [](const kernel_message& each) {
    return each.is_ping() && each.from == 4001;
  }));
  EXPECT_EQ(red.receive().from, kernel.at(ping_port));
  kernel.send(wire, ping_port, 4001, "no pong has a payload");
  home.await_counter("refusals_partition", 3);
  EXPECT_FALSE(red.try_receive());
}

} // namespace
} // namespace rdsd::harness
