// How the library, the tools and unmodified programs come to be in a partition.
#include "integration/partitions/support.hpp"

#include <rdsd/embedded.h>
#include <rdsd/socket.hpp>

#include <poll.h>

namespace rdsd::harness {
namespace {

struct in_a_partition : testing::Test {
  const endpoint metrics{fresh_loopback_address(), 9464};
  const configured_node home{
      red_and_blue, {.addresses = {metrics.address}, .flags = {"--metrics", to_string(metrics)}}};
};

TEST_F(in_a_partition, a_socket_chooses_before_it_binds_and_may_choose_again_if_that_fails) {
  const auto socket = client::unbound(home);
  rds_membership unused{};
  socklen_t length = sizeof unused;
  EXPECT_EQ(error_of(rds_getsockopt(socket.fd(), SOL_RDS, RDSD_MEMBERSHIP, &unused, &length)),
            ENOTCONN);
  EXPECT_EQ(choose(socket, "no such thing"), EINVAL);
  EXPECT_EQ(choose(socket, std::string(5000, 'a')), EINVAL);
  EXPECT_EQ(error_of(rds_setsockopt(socket.fd(), SOL_RDS, RDSD_PARTITION, nullptr, 3)), EFAULT);
  EXPECT_EQ(choose(socket, "green"), 0);
  EXPECT_EQ(socket.try_bind(home.at(0)), EACCES);
  EXPECT_EQ(choose(socket, {"Red\0left over", 13}), 0);
  EXPECT_EQ(socket.try_bind(home.at(0)), 0);
  EXPECT_EQ(standing_of(socket), "red full");
  EXPECT_EQ(choose(socket, "blue"), EINVAL);
  length = 3;
  EXPECT_EQ(error_of(rds_getsockopt(socket.fd(), SOL_RDS, RDSD_PARTITION, &unused, &length)),
            EINVAL);
}

TEST_F(in_a_partition, a_program_in_cpp_learns_where_it_stands_and_why_it_was_refused) {
  const auto receiver = member(home, "blue");
  const daemon_choice choice{home.socket_path()};
  rds::socket socket;
  socket.set_partition("red=limited");
  socket.bind(rds::endpoint::parse(to_string(home.at(0))));
  const auto [name, number, level] = socket.membership();
  EXPECT_TRUE(name == "red" && number == 7 && level == rds::member_level::limited);
  socket.enable_events();
  socket.send_to(std::string_view{"no"}, rds::endpoint::parse(to_string(receiver.name())));
  auto event = socket.next_event(patience()).value();
  while (event.type != rds::event_type::refused)
    event = socket.next_event(patience()).value();
  EXPECT_EQ(event.reason, rds::reason::partition);
}

TEST_F(in_a_partition, the_tools_take_a_flag_before_the_environment) {
  const auto where = to_string(home.at(4000));
  const auto receiver = start_on(home, {"rds-recv", "--partition", "red", "--count", "2", where});
  home.await_column("sockets", "partition", {"red"});
  const auto send = [&](words flags, const char* variable) {
    flags.insert(flags.begin(), "rds-send");
    flags.insert(flags.end(), {where, variable});
    return run_on(home, flags, {.environment = {{"RDSD_PARTITION", variable}}});
  };
  EXPECT_THAT(send({}, "blue").errors, HasSubstr("refused (the sockets are not in one partition"));
  EXPECT_THAT(send({}, "green").errors, HasSubstr("not granted the partition green"));
  EXPECT_THAT(send({}, "?").errors, HasSubstr("RDSD_PARTITION is wrong"));
  EXPECT_EQ(send({"--partition", "?"}, "red").status, 2);
  EXPECT_EQ(send({}, "red").status, 0);
  EXPECT_EQ(send({"--partition", "7"}, "blue").status, 0);
  EXPECT_EQ(receiver->wait(), 0);
  EXPECT_EQ(receiver->output(), "red\nblue\n");
}

TEST_F(in_a_partition, an_unmodified_program_follows_the_environment_or_its_only_grant) {
  const auto receiver = member(home, "red", 4000);
  const std::string program = "import socket, sys\n"
                              "s = socket.socket(socket.AF_RDS, socket.SOCK_SEQPACKET)\n"
                              "s.bind((sys.argv[1], 0))\n"
                              "s.sendto(sys.argv[2].encode(), (sys.argv[1], 4000))\n";
  const auto send = [&](const std::optional<std::string>& variable) {
    auto environment = preload_environment();
    environment["ASAN_OPTIONS"] = "detect_leaks=0";
    environment["RDSD_PARTITION"] = variable;
    return run_on(home,
                  {"rdsctl", "run", "--", "/usr/bin/python3", "-c", program,
                   to_string(home.address()), variable.value_or("unset")},
                  {.environment = environment});
  };
  EXPECT_THAT(send("green").errors, HasSubstr("PermissionError"));
  EXPECT_EQ(send(std::nullopt).status, 0);
  home.await_counter("refusals_partition", 1);
  EXPECT_EQ(send("red").status, 0);
  EXPECT_EQ(receiver.receive().payload, "red");
  home.reload("partition = default, red:7 *");
  EXPECT_EQ(send(std::nullopt).status, 0);
  EXPECT_EQ(receiver.receive().payload, "unset");
}

TEST_F(in_a_partition, sockets_and_their_traffic_show_in_the_status_and_the_metrics) {
  const auto red = member(home, "red=limited");
  const auto blue = member(home, "blue");
  EXPECT_FALSE(reaches(red, blue));
  EXPECT_THAT(run_on(home, {"rdsctl", "status"}).output,
              testing::AllOf(testing::ContainsRegex("red +7 +0 +1 +0 +0 +1 +0 +\\*"),
                             testing::ContainsRegex("open +red +limited")));
  const auto connection = tcp_connect(metrics.address, metrics);
  constexpr std::string_view request = "GET /metrics HTTP/1.0\r\n\r\n";
  checked(::write(connection.get(), request.data(), request.size()), "cannot scrape");
  std::string page;
  std::array<char, 4096> some{};
  for (ssize_t count = 1; count > 0 && polls(connection.get(), POLLIN);) {
    count = checked(::read(connection.get(), some.data(), some.size()), "cannot scrape");
    page.append(some.data(), static_cast<std::size_t>(count));
  }
  for (const auto* line : {"rdsd_partition_sockets{partition=\"red\",membership=\"limited\"} 1\n",
                           "rdsd_partition_sends_refused_total{partition=\"red\"} 1\n",
                           "rdsd_partition_arrivals_refused_total{partition=\"blue\"} 1\n"})
    EXPECT_THAT(page, HasSubstr(line));
}

TEST_F(in_a_partition, an_embedded_node_has_a_table_of_its_own) {
  const auto red = member(home, "red");
  const auto blue = member(home, "blue");
  const endpoint own{fresh_loopback_address(), 4000};
  const auto address = to_string(own.address);
  const std::array<const char*, 7> flags{"--address", address.c_str(), "--transport",
                                         "tcp",       "--partition",   "red:7 *"};
  const std::unique_ptr<rds_node, decltype(&rds_node_stop)> inner{rds_node_start(flags.data(), 0),
                                                                  rds_node_stop};
  ASSERT_TRUE(inner) << rds_last_error();
  const client socket{checked(rds_node_socket(inner.get(), 0), "cannot open a socket")};
  ASSERT_EQ(choose(socket, "red"), 0);
  ASSERT_EQ(socket.try_bind(own), 0);
  EXPECT_TRUE(reaches(socket, red) && reaches(red, socket));
  EXPECT_FALSE(reaches(socket, blue) || reaches(blue, socket));
}

} // namespace
} // namespace rdsd::harness
