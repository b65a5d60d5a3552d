// Which node a call goes to, and how a cluster begins and ends.
#include "tests/testing/support.hpp"

#include <rdsd/embedded.h>
#include <rdsd/watch.hpp>

#include <sys/un.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

namespace rdsd::test {
namespace {

TEST(simulated_nodes, a_socket_is_on_the_node_whose_address_it_binds) {
  cluster net{3};
  rds::socket first{"10.0.0.1:4000"};
  rds::socket third;
  third.enable_events();
  third.set_receive_buffer_bytes(8192);
  EXPECT_EQ(third.traffic_class(), first.traffic_class());
  net.stop_daemon(1);
  third.bind(net.address(2, 4000));
  third.send_to("hello", net.address(0, 4000));
  const auto got = first.receive();
  EXPECT_EQ(got.payload, "hello");
  EXPECT_EQ(got.from.to_string(), "10.0.0.3:4000");
  third.flush();
  EXPECT_THAT(events_at(third), Contains(rds::event_type::acknowledged));
  EXPECT_EQ(third.receive_buffer_bytes(), 8192U);
  EXPECT_TRUE(fails([] { const rds::socket rival{"10.0.0.3:4000"}; }, EADDRINUSE));
  third.close();
  EXPECT_EQ(rds::socket{"10.0.0.3:4000"}.local_endpoint(), net.address(2, 4000));
}

TEST(simulated_nodes, a_scope_chooses_the_node_for_wildcards_and_nests) {
  const cluster net{3};
  const scope outer{net, 1};
  rds::socket receiver{"0.0.0.0:4000"};
  {
    const scope inner{net, 2};
    EXPECT_EQ(rds::source_for(net.address(0)), net.address(2));
    rds::socket{"0.0.0.0:4000"}.send_to("hello", net.address(1, 4000));
  }
  EXPECT_EQ(receiver.receive().from, net.address(2, 4000));
  EXPECT_EQ(rds::source_for(net.address(0)), net.address(1));
  EXPECT_TRUE(fails([&] { const rds::socket stray{net.address(0)}; }, EADDRNOTAVAIL, "10.0.0.2"));
}

TEST(simulated_nodes, a_call_that_cannot_tell_its_node_says_so) {
  const cluster net{2};
  EXPECT_TRUE(fails([] { const rds::socket any{"0.0.0.0:4000"}; }, EADDRNOTAVAIL, "scope"));
  EXPECT_TRUE(fails([&] { rds::source_for(net.address(0)); }, EADDRNOTAVAIL, "scope"));
  EXPECT_TRUE(fails([] { const rds::watch events; }, EADDRNOTAVAIL, "scope"));
  for (const auto* foreign : {"127.0.0.1:4000", "10.0.0.3:4000", "[::1]:4000"})
    EXPECT_TRUE(fails([=] { const rds::socket stray{foreign}; }, EADDRNOTAVAIL, "no simulated"));
}

TEST(simulated_nodes, a_copy_of_a_descriptor_is_the_same_socket) {
  const cluster net{2};
  rds::socket original{net.address(1, 4000)};
  auto copy = rds::socket::adopt(dup(original.fd()));
  original.close();
  rds::socket{net.address(0)}.send_to("hello", net.address(1, 4000));
  EXPECT_EQ(copy.receive().payload, "hello");
}

TEST(simulated_nodes, names_are_resolved_and_lookups_keep_virtual_time) {
  cluster net{2};
  rds::socket server{net.address(1, 4000)};
  server.register_name("log");
  const rds::socket client{net.address(0)};
  EXPECT_EQ(client.resolve("10.0.0.2", "log").value(), net.address(1, 4000));
  EXPECT_TRUE(fails([&] { client.resolve("localhost", "log").value(); }, EHOSTUNREACH, "numeric"));

  net.isolate(1);
  const auto start = net.now();
  EXPECT_EQ(client.resolve("10.0.0.2", "log", {.limit = 20s}).status,
            rds::service_status::timed_out);
  EXPECT_EQ(net.now() - start, 20s);
  net.set_patience(30s);
  EXPECT_TRUE(
      fails([&] { client.resolve("10.0.0.2", "log", {.limit = rds::forever}).value(); }, EDEADLK));
}

TEST(simulated_nodes, a_watch_follows_its_node_through_a_restart) {
  cluster net{2};
  std::optional<rds::watch> events;
  {
    const scope here{net, 0};
    events.emplace();
  }
  const auto awaits = [&](rds::node_event_kind kind) {
    while (const auto next = events->next(1min))
      if (next->kind == kind)
        return true;
    return false;
  };
  net.restart_daemon(0);
  EXPECT_TRUE(awaits(rds::node_event_kind::contact_lost));
  EXPECT_TRUE(awaits(rds::node_event_kind::contact_restored));
  rds::socket sender{net.address(0)};
  sender.send_to("", net.address(1));
  EXPECT_TRUE(awaits(rds::node_event_kind::peer_up));
  EXPECT_FALSE(awaits(rds::node_event_kind::peer_down));
  EXPECT_TRUE(fails([&] { events->next(); }, EDEADLK, "for ever"));
}

TEST(simulated_nodes, no_daemon_is_asked_until_the_cluster_has_gone) {
  const auto path = "/tmp/rdsd-testing-" + std::to_string(getpid());
  sockaddr_un name{.sun_family = AF_UNIX};
  path.copy(name.sun_path, path.size());
  const int daemon = ::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0);
  ASSERT_EQ(bind(daemon, reinterpret_cast<const sockaddr*>(&name), sizeof name), 0);
  ASSERT_EQ(listen(daemon, 8), 0);
  setenv("RDSD_SOCKET", path.c_str(), 1);
  {
    cluster net{1};
    const scope here{net, 0};
    rds::socket socket{net.address(0)};
    net.power_off(0);
    EXPECT_TRUE(fails([] { const rds::socket another; }, ENETDOWN, "powered off"));
    EXPECT_TRUE(fails([&] { socket.register_name("log"); }, ENETDOWN));
    EXPECT_EQ(accept(daemon, nullptr, nullptr), -1);
  }
  close(daemon);
  unlink(path.c_str());
  EXPECT_TRUE(fails([] { const rds::socket real; }, ENETDOWN, path));
  unsetenv("RDSD_SOCKET");
}

TEST(simulated_nodes, sockets_outlive_their_cluster_and_do_not_disturb_the_next) {
  std::optional<cluster> net{std::in_place, 1};
  rds::socket old{"10.0.0.1:4000"};
  net.emplace(1);
  EXPECT_TRUE(fails([&] { old.send_to("late", net->address(0, 4000)); }, ENETDOWN));
  EXPECT_TRUE(fails([&] { old.receive(); }, ENETDOWN));
  rds::socket fresh{"10.0.0.1:4000"};
  fresh.send_to("hello", net->address(0, 4000));
  EXPECT_EQ(fresh.receive().payload, "hello");
}

TEST(simulated_nodes, a_cluster_leaves_no_descriptor_behind) {
  const auto count = [] {
    return std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {});
  };
  const auto before = count();
  {
    cluster net{2};
    const rds::socket unbound;
    rds::socket sender{net.address(0)};
    sender.enable_events();
    net.spawn(1, [] { rds::socket{"0.0.0.0:4000"}.receive(); });
    net.restart_daemon(0);
    net.advance(1s);
  }
  EXPECT_EQ(count(), before);
}

TEST(simulated_nodes, bad_calls_name_their_fault) {
  EXPECT_TRUE(fails([] { const cluster none{0}; }, EINVAL, "from 1 to 254"));
  EXPECT_TRUE(fails([] { const cluster crowd{255}; }, EINVAL, "from 1 to 254"));
  cluster net{2};
  EXPECT_TRUE(fails([] { const cluster second{1}; }, EBUSY, "has one already"));
  const char* const options[] = {"--address", "127.0.0.1", "--transport", "tcp", nullptr};
  EXPECT_EQ(rds_node_start(options, 0), nullptr);
  EXPECT_EQ(errno, EBUSY);
  EXPECT_TRUE(fails([&] { net.reboot(2); }, EINVAL, "no node 2"));
  EXPECT_TRUE(fails([&] { const scope nowhere{net, 2}; }, EINVAL, "no node 2"));
  EXPECT_TRUE(fails([&] { net.partition({0, 1}, {1}); }, EINVAL, "both sides"));
  EXPECT_TRUE(fails([&] { net.partition({}, {1}); }, EINVAL, "no node"));
  EXPECT_TRUE(fails([&] { net.advance(-1s); }, EINVAL, "negative"));
  EXPECT_TRUE(fails([&] { net.kill(rds::testing::program{7}); }, EINVAL, "no such program"));
  EXPECT_TRUE(fails([&] { net.spawn(0, {}); }, EINVAL, "empty"));
  std::thread{[&] { EXPECT_TRUE(fails([&] { net.heal(); }, EPERM, "thread")); }}.join();
  net.power_off(1);
  EXPECT_TRUE(fails([&] { net.start_daemon(1); }, EHOSTDOWN, "powered off"));
  EXPECT_TRUE(fails([&] { const rds::socket dead{net.address(1)}; }, EADDRNOTAVAIL, "powered off"));
}

} // namespace
} // namespace rdsd::test
