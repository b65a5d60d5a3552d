// A client that corrupts its channel, dies or talks nonsense costs only itself.
#include "integration/faults/bystanders.hpp"

#include "api/channel/layout.hpp"
#include "api/control/daemon_connection.hpp"
#include "integration/harness/background.hpp"
#include "integration/harness/verdict.hpp"

#include <poll.h>

#include <csignal>
#include <random>
#include <sstream>

namespace rdsd::harness {
namespace {

/// The socket's channel, where the library has mapped it into this process.
channel::header& channel_of(const client& socket) {
  const auto id = socket.option<socket_id>(SOL_RDS, RDSD_SOCKET_ID);
  std::istringstream maps{read_file("/proc/self/maps")};
  for (std::string line; std::getline(maps, line);) {
    if (line.find("rdsd-channel") == std::string::npos ||
        line.find(" 00000000 ") == std::string::npos)
      continue;
    auto& state = *reinterpret_cast<channel::header*>(std::stoull(line, nullptr, 16));
    if (state.id == id)
      return state;
  }
  throw std::runtime_error{"the socket's channel is not mapped"};
}

channel::area send_area(channel::header& state) {
  return channel::area{reinterpret_cast<std::byte*>(&state) + channel::send_area_offset};
}

/// Makes the node look at the channel's first flows and at its limits.
void draw_attention(const client& socket, channel::header& state) {
  state.send.changed.add(0);
  state.send.changed.add(1);
  state.doorbell = 1;
  socket.set_option(SOL_SOCKET, SO_RCVBUF, 65536);
}

/// What a node's processes hold.
struct footprint {
  explicit footprint(const node& of) : heap_bytes(memory_bytes(of.process().pid(), "RssAnon")) {
    for (const pid_t keeper : of.keepers()) {
      wait_for("the keeper to take what it was sent", [keeper] { return is_asleep(keeper); });
      keeper_descriptors += open_descriptors(keeper);
    }
    daemon_descriptors = open_descriptors(of.process().pid());
    const auto maps = read_file("/proc/" + std::to_string(of.process().pid()) + "/maps");
    for (auto at = maps.find("rdsd-channel"); at != std::string::npos;
         at = maps.find("rdsd-channel", at + 1))
      ++channel_mappings;
  }

  std::size_t heap_bytes;
  std::size_t daemon_descriptors = 0;
  std::size_t keeper_descriptors = 0;
  std::size_t channel_mappings = 0;
};

void expect_return_to(const footprint& baseline, const node& of) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  constexpr std::size_t heap_slack = SIZE_MAX / 2; // A sanitizer holds on to what is freed.
#else
  constexpr std::size_t heap_slack = 2 << 20;
#endif
  footprint now{of};
  EXPECT_TRUE(eventually([&] {
    now = footprint{of};
    return now.daemon_descriptors <= baseline.daemon_descriptors &&
           now.keeper_descriptors <= baseline.keeper_descriptors &&
           now.channel_mappings <= baseline.channel_mappings &&
           now.heap_bytes <= baseline.heap_bytes + heap_slack;
  })) << "descriptors of the daemon "
      << baseline.daemon_descriptors << " to " << now.daemon_descriptors << ", of the keepers "
      << baseline.keeper_descriptors << " to " << now.keeper_descriptors << ", mappings "
      << baseline.channel_mappings << " to " << now.channel_mappings << ", heap "
      << baseline.heap_bytes << " to " << now.heap_bytes;
}

class bad_client : public testing::Test {
protected:
  node victim;
  bystanders others{victim};
  client remote{others.peer()};
};

TEST_F(bad_client, a_corrupt_channel_is_dropped_and_its_port_is_free) {
  const auto publish = [](channel::record_header record) {
    return [record](channel::header& state) {
      const cursor tail = state.send.slots[0].tail.place;
      send_area(state).set_header(tail.offset, record);
      state.send.slots[0].tail.place = cursor{tail.index + 1, tail.offset + channel::word_bytes};
    };
  };
  const std::map<std::string, std::function<void(channel::header&)>> corruptions{
      {"a tail far ahead",
       [](auto& state) { state.send.slots[0].tail.place = cursor{1U << 30, 0}; }},
      {"a tail that goes back", [](auto& state) { state.send.slots[0].tail.place = cursor{}; }},
      {"a record of no known kind", publish({0, channel::record_kind{99}})},
      {"a record of 4 GiB", publish({UINT32_MAX, channel::record_kind::datagram})},
      {"a jump out of the area", publish({UINT32_MAX - 7, channel::record_kind::jump})},
      {"reading what was never written",
       [](auto& state) { state.receive.head.place = cursor{1000, 0}; }}};
  const client local{victim};
  std::uint64_t dropped = 0;
  for (const client* receiver : {&local, &std::as_const(remote)}) {
    for (const auto& [name, corrupt] : corruptions) {
      SCOPED_TRACE(name);
      const client vandal{victim};
      vandal.send(receiver->name(), "sound");
      ASSERT_EQ(vandal.flush(), 0);
      const auto port = vandal.name();
      corrupt(channel_of(vandal));
      draw_attention(vandal, channel_of(vandal));

      ASSERT_TRUE(polls(vandal.fd(), POLLHUP));
      const client heir{victim, port};
      heir.send(receiver->name(), "end");
      EXPECT_EQ(receive_until(*receiver, "end"), transcript{"sound"});
      EXPECT_EQ(victim.counter("corrupt_channels"), ++dropped);
      others.check();
    }
  }
}

/// Fills a few words of the header, the first flows and the first records with noise.
void scribble(channel::header& state, std::mt19937& random) {
  const auto bytes_of = [](auto& part) { return std::as_writable_bytes(std::span{&part, 1}); };
  const auto between = [](auto& first, auto& last) {
    return std::span{reinterpret_cast<std::byte*>(&first), reinterpret_cast<std::byte*>(&last)};
  };
  const std::array<std::span<std::byte>, 7> regions{
      between(state.send_buffer, state.receive),
      between(state.receive.head, state.send),
      between(state.send.sent_charge, state.send.changed),
      bytes_of(state.send.changed),
      bytes_of(state.send.slots[0]),
      bytes_of(state.send.slots[1]),
      {send_area(state).at(channel::page_bytes), 2 * channel::page_bytes}};
  for (auto left = 1 + (random() % 60); left > 0; --left) {
    const auto region = regions[random() % regions.size()];
    const auto noise = static_cast<std::uint32_t>(random() >> (random() % 32));
    std::memcpy(&region[random() % (region.size() / 4) * 4], &noise, sizeof noise);
  }
}

TEST(scribbling_client, harms_nobody_else) {
  // Noise can spell any destination, so the nodes get a network with no way out.
  if (!private_network::is_available())
    GTEST_SKIP() << "this user cannot make a network namespace";
  const private_network network;
  const node victim{{.network = &network}};
  bystanders others{victim, &network};
  for (unsigned seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937 random{seed};
    const client remote{others.peer()};
    const client vandal{victim};
    const auto port = vandal.name();
    auto& state = channel_of(vandal);
    for (int i = 0; i < 100; ++i) {
      vandal.send(remote.name(), random_bytes(seed, random() % 64));
      vandal.send(port, "unread");
    }
    scribble(state, random);
    draw_attention(vandal, state);
    others.check();
    ASSERT_FALSE(HasFailure());
  }
  EXPECT_GT(victim.counter("corrupt_channels"), 0U);
  EXPECT_EQ(victim.counter("actor_failures"), 0U);
}

std::string numbered(std::size_t number) {
  return std::to_string(number) + ' ' + random_bytes(number, number * 7919 % 20'000);
}

// The next three tests kill 2,000 processes between them.

TEST_F(bad_client, a_process_killed_while_sending_tears_nothing_and_blocks_no_sibling) {
  const client shared{victim};
  for (std::size_t round = 0; round < 500; ++round) {
    child_process doomed{"sender", [&] {
                           for (std::size_t number = 0;; ++number)
                             shared.send(remote.name(), numbered(number));
                         }};
    std::size_t number = 0;
    while (number <= round % 50)
      ASSERT_TRUE(remote.receive().payload == numbered(number++));
    ASSERT_EQ(doomed.end_with(SIGKILL), 128 + SIGKILL);
    const background sibling{[&] { shared.send(remote.name(), "end"); }};
    for (const auto& payload : receive_until(remote, "end"))
      ASSERT_TRUE(payload == numbered(number++));
  }
  EXPECT_EQ(shared.flush(), 0);
  others.check();
}

TEST_F(bad_client, a_process_killed_while_receiving_leaves_the_rest_to_its_sibling) {
  constexpr std::size_t count = 100;
  const client shared{victim};
  for (std::size_t round = 0; round < 500; ++round) {
    child_process doomed{"receiver", [&] {
                           for (;;)
                             shared.receive();
                         }};
    for (std::size_t number = 0; number < count; ++number) {
      remote.send(shared.name(), numbered(number));
      if (number == count / 2)
        doomed.end_with(SIGKILL);
    }
    remote.send(shared.name(), "end");
    ASSERT_EQ(remote.flush(), 0); // Or a datagram could be read before its wake-up comes.
    ASSERT_TRUE(polls(shared.fd(), POLLIN, {}));
    const auto rest = receive_until(shared, "end");
    ASSERT_GE(rest.size(), (count / 2) - 1);
    for (std::size_t i = 0; i < rest.size(); ++i)
      ASSERT_TRUE(rest[i] == numbered(count - rest.size() + i));
    ASSERT_FALSE(polls(shared.fd(), POLLIN, {}));
  }
}

TEST_F(bad_client, a_killed_clients_port_is_free_at_once_and_it_leaves_nothing_behind) {
  const auto port = client{victim}.name();
  const auto kill_clients = [&](std::size_t count) {
    for (std::size_t round = 0; round < count; ++round) {
      child_process doomed{"client", [&] {
                             const client own{victim, port};
                             own.enable_events();
                             own.send(remote.name(), "bound");
                             for (const auto payload = numbered(round);;) {
                               own.send(port, payload);
                               own.receive();
                             }
                           }};
      ASSERT_EQ(remote.receive().payload, "bound");
      ASSERT_EQ(doomed.end_with(SIGKILL), 128 + SIGKILL);
      ASSERT_EQ(client::unbound(victim).try_bind(port), 0);
    }
    others.check();
    victim.await_column("sockets", "state", {"open"});
  };
  kill_clients(10);
  const footprint baseline{victim};
  kill_clients(990);
  expect_return_to(baseline, victim);
}

std::string bytes_of(const control::request& request) {
  return {reinterpret_cast<const char*>(&request), sizeof request};
}

TEST_F(bad_client, garbage_on_the_control_socket_is_turned_away_and_counted) {
  const std::map<std::string, std::string> garbage{
      {"one byte", "x"},
      {"noise", random_bytes(1, sizeof(control::request))},
      {"a long message", random_bytes(2, 100'000)},
      {"a request that is cut off", bytes_of({.what = control::verb::open}).substr(0, 12)},
      {"a future version", bytes_of({.version = 99, .what = control::verb::open})},
      {"an unknown verb", bytes_of({.what = control::verb{999}})}};
  std::uint64_t counted = 0;
  for (const auto& [name, bytes] : garbage) {
    SCOPED_TRACE(name);
    const auto line = value_of(control::daemon_connection::open(victim.socket_path()));
    checked(::send(line.fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL), "cannot send");
    ASSERT_TRUE(polls(line.fd(), POLLIN));
    control::reply reply;
    EXPECT_TRUE(::recv(line.fd(), &reply, sizeof reply, 0) <= 0 || reply.error != 0);
    EXPECT_EQ(victim.counter("bad_requests"), ++counted);
    others.check();
  }
}

TEST_F(bad_client, a_request_about_a_socket_needs_that_sockets_descriptor) {
  const client owner{victim};
  const auto unrelated = tcp_listen(victim.at(0));
  for (const auto what :
       {control::verb::bind, control::verb::share_channel, control::verb::share_events}) {
    const control::request request{
        .what = what, .cookie = channel_of(owner).cookie, .address = victim.address()};
    EXPECT_FALSE(control::ask_daemon(victim.socket_path(), request, -1));
    EXPECT_FALSE(control::ask_daemon(victim.socket_path(), request, unrelated.get()));
  }
  others.check();
}

TEST_F(bad_client, one_that_never_reads_its_replies_holds_up_nobody) {
  const auto line = value_of(control::daemon_connection::open(victim.socket_path()));
  const auto request = bytes_of({.what = control::verb::source_for, .address = victim.address()});
  for (int round = 0; round < 20; ++round) {
    for (int i = 0; i < 200; ++i)
      ::send(line.fd(), request.data(), request.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    others.check();
  }
}

} // namespace
} // namespace rdsd::harness
