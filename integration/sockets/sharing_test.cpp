// One socket in several threads, descriptors and processes.
#include "integration/sockets/socket_pair.hpp"

#include "api/control/protocol.hpp"
#include "integration/harness/verdict.hpp"

#include <csignal>
#include <list>

namespace rdsd::harness {
namespace {

using sharing = socket_pair;

constexpr std::size_t writers = 4;
constexpr std::size_t per_writer = 20'000;

std::string message_of(std::size_t writer, std::size_t number) {
  const auto serial = (number * writers) + writer;
  return std::to_string(serial) + ' ' + random_bytes(serial, serial % 200);
}

void write_share(const client& sender, const endpoint& to, std::size_t writer) {
  for (std::size_t number = 0; number < per_writer; ++number)
    sender.send(to, message_of(writer, number));
}

/// Returns their serial numbers. Throws if one is damaged or overtakes another of its writer's.
std::vector<std::size_t> read_messages(const client& receiver, std::size_t count) {
  std::vector<std::size_t> serials;
  std::array<std::size_t, writers> least{};
  while (serials.size() < count) {
    const auto payload = receiver.receive().payload;
    const auto serial = serials.emplace_back(std::stoul(payload));
    if (payload != message_of(serial % writers, serial / writers) ||
        serial < std::exchange(least[serial % writers], serial + 1))
      throw std::runtime_error{"message " + std::to_string(serial) + " is damaged or late"};
  }
  return serials;
}

TEST_F(sharing, threads_send_and_receive_on_the_same_sockets) {
  const node peer;
  const client remote{peer};
  sender.set_option(SOL_SOCKET, SO_SNDBUF, 65536);
  remote.set_option(SOL_SOCKET, SO_RCVBUF, 65536);
  std::array<std::vector<std::size_t>, writers> seen;
  std::list<background> threads;
  for (std::size_t i = 0; i < writers; ++i) {
    threads.emplace_back([&, i] {
      write_share(sender, remote.name(), i);
      EXPECT_EQ(sender.flush(), 0);
    });
    threads.emplace_back([&, i] { seen[i] = read_messages(remote, per_writer); });
  }
  threads.clear();
  std::set<std::size_t> all;
  for (const auto& each : seen)
    all.insert(each.begin(), each.end());
  EXPECT_EQ(all.size(), writers * per_writer);
  EXPECT_FALSE(remote.try_receive());
}

TEST_F(sharing, threads_open_and_close_sockets_side_by_side) {
  std::list<background> threads;
  for (std::size_t i = 0; i < writers; ++i) {
    threads.emplace_back([&, i] {
      for (std::size_t round = 0; round < 100; ++round) {
        const client own{home};
        own.send(own.name(), message_of(i, round));
        ASSERT_EQ(own.receive().payload, message_of(i, round));
      }
    });
  }
}

TEST_F(sharing, each_thread_has_its_own_last_error) {
  ASSERT_EQ(sender.try_bind(port), EINVAL);
  const std::string mine = rds_last_error();
  background{[&] {
    ASSERT_EQ(error_of(rds_flush(-1, 0)), EBADF);
    EXPECT_NE(rds_last_error(), mine);
  }}.finish();
  EXPECT_EQ(rds_last_error(), mine);
}

TEST_F(sharing, forked_processes_send_on_an_inherited_socket) {
  sender.set_option(SOL_SOCKET, SO_SNDBUF, 65536);
  std::list<child_process> children;
  for (std::size_t i = 0; i < writers; ++i)
    children.emplace_back("writer", [&] { write_share(sender, port, i); });
  read_messages(receiver, writers * per_writer);
  for (auto& each : children)
    EXPECT_EQ(each.wait(), 0);
  EXPECT_EQ(sender.flush(), 0);
  EXPECT_EQ(sender.backlog().acknowledged, writers * per_writer);
}

TEST_F(sharing, a_forked_process_keeps_the_port_until_it_ends) {
  child_process heir{"echo", [&] {
                       for (;;) {
                         const auto [payload, from] = receiver.receive();
                         receiver.send(from, payload);
                       }
                     }};
  receiver.close();
  EXPECT_EQ(client::unbound(home).try_bind(port), EADDRINUSE);
  deliver("echo");
  EXPECT_EQ(sender.receive().payload, "echo");
  heir.end_with(SIGKILL);
  EXPECT_EQ(client::unbound(home).try_bind(port), 0);
}

TEST_F(sharing, a_duplicate_is_the_same_socket_until_the_last_close) {
  client twin{checked(::dup(receiver.fd()), "cannot duplicate")};
  twin.set_option(SOL_SOCKET, SO_RCVBUF, 123'456);
  EXPECT_EQ(receiver.option<int>(SOL_SOCKET, SO_RCVBUF), 123'456);
  deliver("one");
  deliver("two");
  EXPECT_EQ(receiver.receive().payload, "one");
  receiver.close();
  deliver("three");
  EXPECT_EQ(receive_until(twin, "three"), transcript{"two"});
  twin.close();
  EXPECT_EQ(client::unbound(home).try_bind(port), 0);
}

TEST_F(sharing, a_passed_socket_outlives_its_maker_and_finds_its_daemon) {
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()), "cannot make a socket pair");
  const control::descriptors line{unique_fd{ends[0]}, unique_fd{ends[1]}};
  std::array<std::byte, 1> note{};
  child_process maker{"maker", [&] {
                        const client made{home};
                        made.enable_events();
                        made.send(made.name(), "from the maker", 5);
                        control::send_message(ends[0], note, {made.fd(), -1}, 0);
                      }};
  ASSERT_EQ(maker.wait(), 0);
  control::descriptors passed;
  value_of(control::receive_message(ends[1], note, passed, MSG_DONTWAIT));

  const scratch_folder empty;
  const daemon_choice elsewhere{empty.path() / "none.sock"};
  const client heir{passed[0].release()};
  EXPECT_EQ(heir.receive().payload, "from the maker");
  EXPECT_EQ(take_outcomes(heir, 1)[heir.name()], transcript{"1 acknowledged up to #5"});
  heir.send(port, "from the heir");
  EXPECT_EQ(receiver.receive().from, heir.name());
}

} // namespace
} // namespace rdsd::harness
