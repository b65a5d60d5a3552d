// Code that blocks, on several nodes at once.
#include "tests/testing/support.hpp"

#include <sys/epoll.h>
#include <unistd.h>

#include <thread>

namespace rdsd::test {
namespace {

void echo_from_epoll() {
  rds::socket socket{"0.0.0.0:7"};
  const int set = epoll_create1(0);
  const std::shared_ptr<void> closer{nullptr, [set](void*) { close(set); }};
  epoll_event event{.events = EPOLLIN};
  epoll_ctl(set, EPOLL_CTL_ADD, socket.fd(), &event);
  for (std::array<char, 64> room{};;) {
    epoll_wait(set, &event, 1, -1);
    sockaddr_in from{};
    auto* name = reinterpret_cast<sockaddr*>(&from);
    socklen_t length = sizeof from;
    const auto size =
        rds_recvfrom(socket.fd(), room.data(), room.size(), MSG_DONTWAIT, name, &length);
    if (size >= 0)
      rds_sendto(socket.fd(), room.data(), static_cast<std::size_t>(size), 0, name, length);
  }
}

/// Three nodes ask the fourth while faults strike. Each line is an answer, with its time.
std::vector<std::string> transcript_of(std::uint64_t seed) {
  constexpr int rounds = 30;
  std::vector<std::string> lines;
  cluster net{4, seed};
  net.spawn(3, echo_from_epoll);
  EXPECT_TRUE(net.run_until_idle());
  for (std::size_t node = 0; node < 3; ++node) {
    net.spawn(node, [&] {
      rds::socket socket{"0.0.0.0:0"};
      for (int round = 0; round < rounds; ++round) {
        socket.send_to(std::to_string(round), net.address(3, 7));
        EXPECT_EQ(socket.receive().payload, std::to_string(round));
        lines.push_back(socket.local_endpoint().to_string() + " " + std::to_string(socket.id()) +
                        " " + std::to_string(net.now().time_since_epoch().count()));
      }
    });
  }
  dice chance{1};
  for (int faults = 0; faults < 20; ++faults) {
    const auto node = chance.below(std::size_t{3});
    if (const auto kind = chance.below(4); kind == 0)
      net.restart_daemon(chance.below(net.size()));
    else if (kind == 1)
      net.reset_links(node, 3);
    else if (kind == 2)
      net.partition_one_way(3, node);
    else
      net.heal();
    net.advance(cluster::duration{chance.magnitude(12)});
  }
  net.heal();
  EXPECT_TRUE(net.run_until([&] { return lines.size() == 3 * std::size_t{rounds}; }));
  return lines;
}

TEST(simulated_programs, a_seed_gives_one_run_and_another_seed_another) {
  std::vector<std::string> previous;
  for_each_seed(10, [&](std::uint64_t seed) {
    const auto lines = transcript_of(seed);
    EXPECT_EQ(transcript_of(seed), lines);
    EXPECT_NE(std::exchange(previous, lines), lines);
  });
}

TEST(simulated_programs, time_passes_for_those_that_never_leave_their_node) {
  cluster net{1};
  int answers = 0;
  net.spawn(0, echo_from_epoll);
  ASSERT_TRUE(net.run_until_idle());
  net.spawn(0, [&] {
    for (rds::socket socket{"0.0.0.0:0"};; ++answers) {
      socket.send_to("again", net.address(0, 7));
      socket.receive();
    }
  });
  net.advance(5ms);
  EXPECT_GT(answers, 50);
}

TEST(simulated_programs, one_may_wait_for_ever_and_for_a_daemon) {
  cluster net{2};
  std::string got;
  net.stop_daemon(1);
  const auto server = net.spawn(1, [&] { got = rds::socket{"0.0.0.0:7"}.receive().payload; });
  net.advance(1h);
  net.start_daemon(1);
  net.advance(1h);
  EXPECT_TRUE(net.is_running(server));
  rds::socket{net.address(0)}.send_to("at last", net.address(1, 7));
  ASSERT_TRUE(net.run_until_idle());
  EXPECT_EQ(got, "at last");
  EXPECT_FALSE(net.is_running(server));
}

TEST(simulated_programs, a_kill_closes_its_sockets_which_linger) {
  cluster net{2};
  rds::socket receiver{net.address(1, 7)};
  net.isolate(0);
  const auto sender = net.spawn(0, [&] {
    rds::socket socket{"0.0.0.0:7"};
    socket.send_to("last words", net.address(1, 7));
    socket.flush();
    ADD_FAILURE() << "it went on";
  });
  net.advance(1s);
  net.kill(sender);
  EXPECT_FALSE(net.is_running(sender));
  const rds::socket successor{net.address(0, 7)};
  net.heal();
  EXPECT_EQ(receiver.receive().payload, "last words");
}

TEST(simulated_programs, one_may_reboot_nodes_even_its_own) {
  cluster net{3};
  const auto victim = net.spawn(0, echo_from_epoll);
  const auto bystander = net.spawn(1, echo_from_epoll);
  const auto nemesis = net.spawn(2, [&] {
    net.advance(1s);
    net.reboot(0);
    net.advance(1s);
    net.reboot(2);
    net.advance(1s);
    ADD_FAILURE() << "it went on";
  });
  net.advance(1500ms);
  EXPECT_FALSE(net.is_running(victim));
  EXPECT_TRUE(net.is_running(nemesis));
  net.advance(1min);
  EXPECT_FALSE(net.is_running(nemesis));
  EXPECT_TRUE(net.is_running(bystander));
}

TEST(simulated_programs, an_exception_comes_out_of_the_run_at_once) {
  cluster net{1};
  const auto start = net.now();
  net.spawn(0, [&] { std::ignore = net.run_until_idle(); });
  EXPECT_TRUE(fails([&] { net.advance(1h); }, EPERM, "a program may only wait"));
  EXPECT_LT(net.now() - start, 1ms);
  EXPECT_NO_THROW(net.advance(1h));
}

TEST(simulated_programs, an_exception_that_nobody_has_seen_fails_the_test) {
  const auto only_receive = [] {
    cluster net{1};
    rds::socket waiting{net.address(0, 4000)};
    net.spawn(0, [] { throw std::runtime_error{"out of tea"}; });
    std::ignore = rds_recvfrom(waiting.fd(), nullptr, 0, 0, nullptr, nullptr);
  };
  EXPECT_DEATH(only_receive(), "a program has failed: out of tea");
}

TEST(simulated_programs, a_cluster_that_ends_on_another_thread_says_so) {
  const auto end_elsewhere = [] {
    auto net = std::make_unique<cluster>(1);
    std::thread{[&net] { net.reset(); }}.join();
  };
  EXPECT_DEATH(end_elsewhere(), "must end on the thread that made it");
}

} // namespace
} // namespace rdsd::test
