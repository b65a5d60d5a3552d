// Starting, idling and stopping rdsd.
#include "integration/faults/bystanders.hpp"

#include "api/control/admin.hpp"

#include <nlohmann/json.hpp>

#include <csignal>
#include <list>
#include <thread>

namespace rdsd::harness {
namespace {

using namespace std::chrono_literals;
using arguments = std::vector<std::string>;

class daemon_start : public testing::Test {
protected:
  /// rdsd with these flags, and with a socket and an address of the test's own unless they give
  /// one.
  arguments command_with(const arguments& flags) const {
    arguments command{program_path("rdsd")};
    if (std::ranges::count(flags, "--socket") == 0)
      command.insert(command.end(), {"--socket", socket});
    if (std::ranges::count(flags, "--address") == 0)
      command.insert(command.end(), {"--address", to_string(address)});
    command.insert(command.end(), flags.begin(), flags.end());
    return command;
  }

  void expect_one_line(const arguments& flags, int status, const std::string& mentioning) const {
    const auto ended = run(command_with(flags));
    SCOPED_TRACE(testing::PrintToString(flags) + " gave: " + ended.errors);
    EXPECT_EQ(ended.status, status);
    EXPECT_EQ(ended.output, "");
    EXPECT_EQ(ended.errors.find('\n'), ended.errors.size() - 1);
    EXPECT_NE(ended.errors.find(mentioning), std::string::npos);
  }

  scratch_folder folder;
  std::string socket = folder.path() / "rdsd.sock";
  ip_address address = fresh_loopback_address();
};

TEST_F(daemon_start, a_wrong_flag_or_address_gets_one_line_that_names_it) {
  expect_one_line({"--no-such-flag"}, 2, "no-such-flag");
  expect_one_line({"--listen-port"}, 2, "listen-port");
  expect_one_line({"stray"}, 2, "");
  expect_one_line({"--address", "two\nlines\x1b[2J"}, 2, "two");
  const std::vector<arguments> wrong_values{
      {"--address", "127.0.0.256"},     {"--address", "127.0.0.1:4000"},
      {"--address", "224.0.0.1"},       {"--transport", "pigeon"},
      {"--listen-port", "65536"},       {"--listen-port", "-1"},
      {"--peer", "127.0.0.9"},          {"--connect-timeout", "soon"},
      {"--connect-timeout", "-5"},      {"--rdma-memory", "1e99"},
      {"--dial-subnet", "10.0.0.0/33"}, {"--probe-timeout", "9"},
      {"--log-level", "loud"},          {"--idle-exit", "99999999999999999999"}};
  for (const auto& flags : wrong_values)
    expect_one_line(flags, 2, flags[1]);
  EXPECT_FALSE(std::filesystem::exists(socket));
}

TEST_F(daemon_start, what_cannot_be_had_gets_one_line_that_names_it) {
  expect_one_line({"--address", "203.0.113.77"}, 1, "203.0.113.77");
  const auto taken = tcp_listen({address, 0});
  const auto port = std::to_string(tcp_local_endpoint(taken.get()).port);
  expect_one_line({"--listen-port", port}, 1, port);
  expect_one_line({"--socket", folder.path() / std::string(120, 'x')}, 1, "xxx");
  EXPECT_FALSE(std::filesystem::exists(socket));
}

TEST_F(daemon_start, a_file_that_is_no_socket_is_left_alone) {
  write_file(socket, "precious");
  expect_one_line({}, 1, socket);
  EXPECT_EQ(read_file(socket), "precious");
}

TEST_F(daemon_start, help_has_an_example_and_version_has_a_number) {
  const auto help = run(command_with({"--help"}));
  EXPECT_EQ(help.status, 0);
  EXPECT_NE(help.output.find("Example"), std::string::npos);
  const auto version = run(command_with({"--version"}));
  EXPECT_EQ(version.status, 0);
  EXPECT_NE(version.output.find(node{}.status().at("version").get<std::string>()),
            std::string::npos);
}

TEST_F(daemon_start, a_second_daemon_on_the_same_socket_or_address_is_refused) {
  const node first;
  bystanders others{first};
  expect_one_line({"--socket", first.socket_path()}, 1, first.socket_path());
  expect_one_line({"--address", to_string(first.address())}, 1, to_string(first.address()));
  others.check();
  EXPECT_EQ(first.status().at("node").at("pid"), first.process().pid());
}

TEST_F(daemon_start, of_several_that_race_for_a_stale_socket_one_wins) {
  node dead;
  dead.kill();
  ASSERT_TRUE(std::filesystem::exists(dead.socket_path()));
  std::list<child_process> racers;
  for (int i = 0; i < 6; ++i)
    racers.emplace_back(command_with(
        {"--socket", dead.socket_path(), "--address", to_string(fresh_loopback_address())}));
  wait_for("all but one to give up",
           [&] { return std::ranges::count_if(racers, &child_process::running) <= 1; });
  racers.remove_if([](child_process& each) { return !each.running() && each.wait() == 1; });
  ASSERT_EQ(racers.size(), 1U);
  wait_for("the winner to answer", [&] {
    const daemon_choice choice{dead.socket_path()};
    return bool{control::check_daemon()};
  });
  EXPECT_EQ(dead.status().at("node").at("pid"), racers.front().pid());
  EXPECT_EQ(racers.front().end_with(SIGINT), 0);
  EXPECT_FALSE(std::filesystem::exists(dead.socket_path()));
}

TEST(daemon, the_node_id_lasts_for_ever_and_the_incarnation_as_long_as_the_state) {
  node home;
  const client held{home};
  const auto first = home.status().at("node");
  EXPECT_EQ(first.at("starts"), 1);
  home.restart();
  const auto second = home.status().at("node");
  EXPECT_EQ(second.at("id"), first.at("id"));
  EXPECT_EQ(second.at("incarnation"), first.at("incarnation"));
  EXPECT_EQ(second.at("starts"), 2);
  home.lose_state();
  home.start();
  const auto third = home.status().at("node");
  EXPECT_EQ(third.at("id"), first.at("id"));
  EXPECT_NE(third.at("incarnation"), first.at("incarnation"));
  EXPECT_EQ(third.at("starts"), 1);
  EXPECT_NE(node{}.status().at("node").at("id"), first.at("id"));
}

TEST(daemon, stops_although_datagrams_wait_for_a_dead_peer) {
  node home;
  const client sender{home};
  sender.send({fresh_loopback_address(), 4000}, "waiting");
  home.await_counter("dials_failed", 1);
  home.stop();
  EXPECT_EQ(sender.flush(0), ETIMEDOUT);
  EXPECT_EQ(sender.backlog().datagrams, 1U);
}

TEST(harness, notices_a_daemon_that_ends_unasked) {
  node home;
  home.process().end_with(SIGTERM);
  EXPECT_THROW(home.stop(), std::runtime_error);
}

TEST(daemon, logs_a_lost_link_with_its_peer) {
  const node home;
  const bystanders others{home};
  const auto before = home.log().size();
  ASSERT_EQ(others.peer().reset_links(), 1U);
  EXPECT_TRUE(eventually([&] {
    return home.log().find(to_string(others.peer().address()), before) != std::string::npos;
  }));
}

TEST(daemon, sleeps_while_idle_with_a_link_unread_datagrams_and_a_congested_port) {
  const node home;
  bystanders others{home};
  numbered_client flooder{home}; // A remote one would probe its link while it waits.
  const client full{home};
  full.set_option(SOL_SOCKET, SO_RCVBUF, 4096);
  flooder.congest(full.name());
  wait_for("a whole second in which neither daemon runs", [&] {
    const auto before = home.cpu_time() + others.peer().cpu_time();
    std::this_thread::sleep_for(1s);
    return home.cpu_time() + others.peer().cpu_time() == before;
  });
  others.check();
}

} // namespace
} // namespace rdsd::harness
