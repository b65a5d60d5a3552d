// What comes to a node's TCP port costs at most the link that it came on.
#include "integration/faults/bystanders.hpp"

#include "transport/protocol/wire/frame_writer.hpp"
#include "transport/protocol/wire/hello.hpp"

#include <poll.h>

#include <random>

namespace rdsd::harness {
namespace {

constexpr std::uint16_t open_port = 4000;
constexpr flow_name flow{socket_id{7}, 3000, open_port};

std::string text_of(byte_view bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string frames(const std::function<void(frame_writer&)>& write, connection_tag tag = {}) {
  frame_writer writer{tag, max_packet_bytes};
  write(writer);
  const auto made = std::move(writer).finish_data();
  std::string bytes;
  for (const auto part : made.parts)
    bytes += text_of(part);
  return bytes;
}

std::string frame_of(const auto& value, connection_tag tag = {}) {
  return frames([&](frame_writer& writer) { writer.write(value); }, tag);
}

std::string data_frame(sequence number, std::string_view payload, connection_tag tag = {}) {
  return frames(
      [&](frame_writer& writer) {
        const queued_datagram one{std::as_bytes(std::span{payload})};
        writer.write_datagrams(number, flow, {&one, 1}, nullptr, false);
      },
      tag);
}

std::string fragment(std::size_t total_bytes, std::uint32_t offset) {
  const std::vector<std::byte> payload(total_bytes);
  const auto owner = std::make_shared<lender>();
  return frames(
      [&](frame_writer& writer) { writer.write_fragment(2, flow, payload, offset, owner, false); });
}

std::string with_byte(std::string bytes, std::size_t index, int value) {
  bytes.at(index) = static_cast<char>(value);
  return bytes;
}

/// A TCP connection from an address of its own, which says what the test tells it to.
class scripted_peer {
public:
  explicit scripted_peer(const node& target)
      : key_{fresh_loopback_address(), target.address()},
        fd_(tcp_connect(key_.local, target.at(tcp_port))) {}

  int fd() const { return fd_.get(); }
  hello greeting() const {
    const std::uint64_t id = std::hash<std::string>{}(to_string(key_.local));
    return {.node_id = id, .incarnation = id, .from = key_.local, .to = key_.remote, .dial = 1};
  }
  sync_frame sync() const { return {.key = key_, .epoch = 1}; }

  /// The node may close before it has taken everything.
  void say(std::string_view bytes) const { ::send(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL); }

  /// Goes through the handshake, and proves it by delivering datagram 1.
  void open_connection(const client& receiver) const {
    const auto ours = text_of(encode(greeting()));
    say(ours);
    skip(ours.size());
    say(frame_of(sync()));
    skip(frame_of(sync()).size());
    say(data_frame(1, "well formed"));
    ASSERT_EQ(receiver.receive().payload, "well formed");
  }

private:
  void skip(std::size_t count) const {
    std::string dropped(count, '\0');
    if (!polls(fd(), POLLIN) ||
        std::cmp_not_equal(::recv(fd(), dropped.data(), count, MSG_WAITALL), count))
      throw std::runtime_error{"the node broke off the handshake"};
  }

  connection_key key_;
  unique_fd fd_;
};

class bad_peer : public testing::Test {
protected:
  void expect_reset_for(const scripted_peer& peer, std::string_view bytes) {
    const auto before = victim.counter("malformed_frames");
    peer.say(bytes);
    ASSERT_TRUE(is_closed_by_peer(peer.fd()));
    EXPECT_EQ(victim.counter("malformed_frames"), before + 1);
    EXPECT_FALSE(receiver.try_receive());
    others.check();
  }

  node victim;
  client receiver{victim, open_port};
  bystanders others{victim};
};

TEST_F(bad_peer, a_wrong_opening_is_reset_and_counted) {
  const auto changed_hello = [](void (*change)(hello&)) {
    return [change](const scripted_peer& peer) {
      auto greeting = peer.greeting();
      change(greeting);
      return text_of(encode(greeting));
    };
  };
  const std::map<std::string, std::function<std::string(const scripted_peer&)>> openings{
      {"another protocol",
       [](auto&) { return "GET / HTTP/1.1\r\nHost: localhost\r\nAccept: text/plain\r\n\r\n"; }},
      {"zeroes", [](auto&) { return std::string(4096, '\0'); }},
      {"noise", [](auto&) { return random_bytes(1, 100'000); }},
      {"a wrong magic number",
       [](auto& peer) { return with_byte(text_of(encode(peer.greeting())), 48, 0); }},
      {"a future version",
       changed_hello([](hello& h) { h.oldest_version = h.newest_version = 9; })},
      {"no incarnation", changed_hello([](hello& h) { h.incarnation = 0; })},
      {"a wildcard source", changed_hello([](hello& h) { h.from = h.from.wildcard(); })},
      {"a sync that does not wait for the answer",
       [](auto& peer) { return text_of(encode(peer.greeting())) + frame_of(peer.sync()); }}};
  for (const auto& [name, bytes] : openings) {
    SCOPED_TRACE(name);
    const scripted_peer peer{victim};
    expect_reset_for(peer, bytes(peer));
  }
}

TEST_F(bad_peer, a_wrong_frame_on_an_open_connection_is_reset_and_counted) {
  const auto good = data_frame(2, "never delivered");
  const std::map<std::string, std::string> wrong{
      {"an unknown type", with_byte(good, 0, 99)},
      {"unknown flags", with_byte(good, 1, 2)},
      {"a length above the limit", with_byte(good, 7, 0x7f)},
      {"a length that cuts the payload", with_byte(good, 4, good[4] - 1)},
      {"a connection that is not open", data_frame(2, "x", connection_tag{5})},
      {"number 0", data_frame(0, "x")},
      {"a gap in the numbers", data_frame(3, "x")},
      {"an ack for what was never sent", frame_of(ack_frame{.acknowledged = 5, .base = 1})},
      {"a refusal of what was never sent", frame_of(refusal_frame{1, 1})},
      {"a datagram above 16 MiB", fragment(RDSD_MAX_DATAGRAM + 1, 0)},
      {"a fragment without its start", fragment(3 * fragment_bytes, fragment_bytes)},
      {"data between fragments", fragment(3 * fragment_bytes, 0) + good}};
  for (const auto& [name, bytes] : wrong) {
    SCOPED_TRACE(name);
    const scripted_peer peer{victim};
    peer.open_connection(receiver);
    expect_reset_for(peer, bytes);
  }
}

TEST_F(bad_peer, a_second_sync_is_reset_and_counted) {
  const scripted_peer peer{victim};
  peer.open_connection(receiver);
  expect_reset_for(peer, frame_of(peer.sync()));
}

TEST(misled_peer, delivers_nothing_for_an_address_that_the_node_does_not_own) {
  const node victim;
  const client anywhere{victim, {victim.address().wildcard(), open_port}};
  const scripted_peer peer{victim};
  peer.open_connection(anywhere);
  auto sync = peer.sync();
  sync.key.remote = fresh_loopback_address();
  peer.say(frame_of(sync, connection_tag{1}));
  victim.await_column("connections", "state", {"up", "up"});
  peer.say(data_frame(1, "for somebody else", connection_tag{1}));
  victim.await_counter("refusals_no_socket", 1);
  EXPECT_FALSE(anywhere.try_receive());
}

TEST_F(bad_peer, frames_with_random_damage_harm_nobody_else) {
  const auto intact = data_frame(2, "two") + frame_of(ack_frame{0, 1, 2}) +
                      frames([](frame_writer& writer) {
                        writer.write_skip(3, 2);
                        writer.write_rewind(5, flow);
                        writer.write(congestion_frame{3000, true});
                      }) +
                      data_frame(6, "six");
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937 random{seed};
    auto damaged = intact;
    for (auto left = 1 + (random() % 3); left > 0; --left)
      damaged[random() % damaged.size()] = static_cast<char>(random());
    const scripted_peer peer{victim};
    peer.open_connection(receiver);
    peer.say(damaged);
    ::shutdown(peer.fd(), SHUT_WR);
    ASSERT_TRUE(is_closed_by_peer(peer.fd()));
    client{victim}.send(receiver.name(), "end");
    receive_until(receiver, "end");
  }
  others.check();
  EXPECT_GT(victim.counter("malformed_frames"), 0U);
  EXPECT_EQ(victim.counter("actor_failures"), 0U);
}

TEST(silent_peer, is_dropped_after_the_connect_timeout) {
  const node victim{{.flags = {"--connect-timeout", "100"}}};
  const scripted_peer mute{victim};
  const scripted_peer halting{victim};
  halting.say(text_of(encode(halting.greeting())).substr(0, 60));
  EXPECT_TRUE(is_closed_by_peer(mute.fd()));
  EXPECT_TRUE(is_closed_by_peer(halting.fd()));
  EXPECT_EQ(victim.counter("links_rejected"), 2U);
}

TEST_F(bad_peer, a_dialed_port_that_answers_nonsense_costs_no_datagram) {
  const auto address = fresh_loopback_address();
  auto listener = tcp_listen({address, tcp_port});
  const client sender{victim};
  sender.send({address, 0}, "ping");
  ASSERT_TRUE(polls(listener.get(), POLLIN));
  const unique_fd link{::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)};
  listener.reset();
  const auto noise = random_bytes(2, 1000);
  ::send(link.get(), noise.data(), noise.size(), MSG_NOSIGNAL);
  ASSERT_TRUE(is_closed_by_peer(link.get()));
  EXPECT_EQ(victim.counter("malformed_frames"), 1U);

  const node rightful{{.addresses = {address}}};
  EXPECT_EQ(sender.receive().from, rightful.at(0));
  others.check();
}

} // namespace
} // namespace rdsd::harness
