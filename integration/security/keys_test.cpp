// Who gets a link to a node that has a key, and what the network sees of it.
#include "integration/harness/steady_stream.hpp"
#include "integration/security/support.hpp"
#include "integration/security/wiretap.hpp"

#include <poll.h>

namespace rdsd::harness {
namespace {

const std::string secret_payload = "the account is 4711";

struct tapped_link {
  explicit tapped_link(const key_file* keys)
      : b({.flags = keys != nullptr ? keys->flags() : words{}}), tap(b.at(tcp_port)),
        a({.flags = [&] {
          const words detour{"--peer", tap.peer_flag(), "--listen-port", "16399"};
          return keys != nullptr ? keys->flags(detour) : detour;
        }()}) {}

  node b;
  wiretap tap;
  node a;
  client sender{a};
  client receiver{b};
};

TEST(keys, hide_payloads_from_the_network) {
  const key_file keys;
  for (const auto* used : {&keys, static_cast<const key_file*>(nullptr)}) {
    const tapped_link net{used};
    net.sender.send(net.receiver.name(), secret_payload);
    EXPECT_EQ(net.receiver.receive().payload, secret_payload);
    net.receiver.send(net.sender.name(), secret_payload);
    EXPECT_EQ(net.sender.receive().payload, secret_payload);
    EXPECT_EQ(count_in(net.tap.recording(), secret_payload), used != nullptr ? 0U : 2U);
    for (const auto* each : {&net.a, &net.b})
      EXPECT_THAT(each->column("links", "security"),
                  ElementsAre(used != nullptr ? "encrypted" : "none"));
  }
}

TEST(keys, a_change_on_the_way_costs_the_link_and_no_datagram) {
  const key_file keys;
  tapped_link net{&keys};
  warm_up(net.sender, net.receiver);
  net.tap.damage_next();
  net.sender.send(net.receiver.name(), secret_payload);
  net.sender.send(net.receiver.name(), "end");
  EXPECT_THAT(receive_until(net.receiver, "end"), ElementsAre(secret_payload));
  EXPECT_EQ(net.sender.flush(), 0);
  EXPECT_EQ(net.b.counter("authentication_failures"), 1U);
  EXPECT_THAT(net.b.log(), HasSubstr("a TLS record was forged or damaged"));
}

TEST(keys, a_node_with_another_key_or_none_gets_nothing_in_or_out_and_is_told_why) {
  const key_file keys{{1}};
  const key_file others{{2}};
  const node member{{.flags = keys.flags()}};
  const client inside{member};
  for (const auto& [flags, told] :
       {std::pair{others.flags(), "the peer has none of this node's keys"},
        std::pair{others.flags({"--key-optional"}), "the peer has none of this node's keys"},
        std::pair{words{}, "the peer requires a key, and this node has none"}}) {
    const node stranger{{.flags = flags}};
    const client outside{stranger};
    outside.send(inside.name(), "let me in");
    stranger.await_column("peers", "last_error", {told});
    inside.send(outside.name(), secret_payload);
    await_log(member, "peer " + to_string(stranger.address()) + ": unreachable");
    EXPECT_FALSE(inside.try_receive() || outside.try_receive());
    EXPECT_EQ(stranger.counter("links_established"), 0U);
    inside.cancel(outside.name());
  }
  EXPECT_EQ(member.counter("links_established"), 0U);
  EXPECT_GE(member.counter("authentication_failures"), 6U);
}

TEST(keys, datagrams_wait_until_the_peer_has_the_key) {
  const key_file keys;
  const node a{{.flags = keys.flags()}};
  node b;
  const client sender{a};
  const client receiver{b};
  sender.send(receiver.name(), "patient");
  a.await_column("peers", "last_error", {"the peer has no key, and this node requires one"});
  b.options().flags = keys.flags();
  b.restart(SIGTERM);
  EXPECT_EQ(receiver.receive().payload, "patient");
}

TEST(keys, a_dialer_is_not_talked_down_by_a_plain_hello_or_a_kernel) {
  const key_file keys;
  const node member{{.flags = keys.flags()}};
  const auto address = fresh_loopback_address();
  const auto listener = tcp_listen({address, tcp_port});
  const client sender{member};
  sender.send({address, 4000}, secret_payload);
  const auto map = kernel_message::map_of({}).bytes();
  const auto plain = encode(hello{.incarnation = 1, .from = address, .to = member.address()});
  for (const byte_view answer : {byte_view{plain}, std::as_bytes(std::span{map})}) {
    ASSERT_TRUE(polls(listener.get(), POLLIN));
    const unique_fd link{::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)};
    say(link, answer);
    EXPECT_TRUE(is_closed_by_peer(link.get()));
  }
  EXPECT_EQ(member.counter("links_established"), 0U);
  EXPECT_EQ(member.counter("datagrams_sent"), 0U);
}

TEST_F(lower_kernel, gets_in_past_a_key_only_if_it_is_listed) {
  const key_file keys;
  home.options().flags = keys.flags({"--allow-peer", to_string(ends.first)});
  home.restart(SIGTERM);
  const auto unlisted = kernel.connect();
  unlisted.write(kernel.next(its_port, our_port, "unlisted").bytes());
  EXPECT_TRUE(is_closed_by_peer(unlisted.fd()));
  EXPECT_THAT(home.log(), HasSubstr("is not listed with --kernel-peer"));

  home.options().flags = keys.flags({"--kernel-peer", to_string(ends.first)});
  home.restart(SIGTERM);
  const auto listed = kernel.call();
  kernel.send(listed, its_port, our_port, "listed");
  EXPECT_EQ(socket.receive().payload, "listed");
  EXPECT_THAT(home.column("links", "security"), ElementsAre("none"));
}

TEST_F(higher_kernel, is_called_back_past_a_key_only_if_it_is_listed) {
  const key_file keys;
  home.options().flags = keys.flags();
  home.restart(SIGTERM);
  kernel.connect().close();
  home.await_counter("links_rejected", 1);
  EXPECT_THAT(home.column("peers", "state"), ElementsAre());

  home.options().flags = keys.flags({"--kernel-peer", to_string(ends.first)});
  home.restart(SIGTERM);
  const auto wire = link_up();
  socket.send(kernel.at(its_port), "listed");
  kernel.take_and_prove(wire, 1);
  EXPECT_THAT(kernel.delivered, ElementsAre("listed"));
}

TEST(keys, a_kernels_address_admits_no_rdsd_without_the_key) {
  const key_file keys;
  const node stranger;
  const node member{{.flags = keys.flags({"--kernel-peer", to_string(stranger.address())})}};
  const client outside{stranger};
  outside.send(member.at(0), "");
  stranger.await_column("peers", "last_error", {"the peer requires a key, and this node has none"});
}

/// Three nodes, each of which streams to the next while they are restarted in turn.
class running_cluster {
public:
  explicit running_cluster(const words& flags) {
    for (std::size_t i = 0; i < size; ++i) {
      senders_.emplace_back(nodes_.emplace_back(node_options{.flags = flags}));
      receivers_.emplace_back(nodes_.back());
    }
    for (std::size_t i = 0; i < size; ++i)
      streams_.emplace_back(senders_[i], receivers_[(i + 1) % size]);
  }

  void roll_out(const words& flags) {
    for (auto& each : nodes_) {
      each.options().flags = flags;
      each.restart(SIGTERM);
      for (const auto& stream : streams_)
        stream.await_progress();
    }
  }

  void await_links(const std::string& field, const std::string& value) const {
    for (const auto& each : nodes_)
      each.await_column("links", field, {value, value});
  }

  std::string first_key() const { return nodes_.front().status().at("node").at("keys").at(0); }

private:
  static constexpr std::size_t size = 3;

  std::deque<node> nodes_;
  std::deque<numbered_client> senders_;
  std::deque<numbered_client> receivers_;
  std::deque<steady_stream> streams_;
};

TEST(keys, are_turned_on_one_node_at_a_time_under_traffic) {
  const key_file keys;
  running_cluster nodes{{}};
  nodes.await_links("security", "none");
  nodes.roll_out(keys.flags({"--key-optional"}));
  nodes.await_links("security", "encrypted");
  nodes.roll_out(keys.flags());
  nodes.await_links("security", "encrypted");
}

TEST(keys, are_rotated_one_node_at_a_time_under_traffic) {
  const key_file before{{1}};
  const key_file both{{2, 1}};
  const key_file after{{2}};
  running_cluster nodes{before.flags()};
  const auto old_key = nodes.first_key();
  nodes.await_links("key", old_key);
  nodes.roll_out(both.flags());
  const auto new_key = nodes.first_key();
  EXPECT_NE(new_key, old_key);
  nodes.await_links("key", new_key);
  nodes.roll_out(after.flags());
  nodes.await_links("key", new_key);
}

TEST(on_demand_daemon, does_not_take_over_from_one_with_a_key_or_an_allow_list) {
  const key_file keys;
  for (const auto& flags : {keys.flags(), {"--allow-peer", "127.0.0.0/8"}}) {
    node home{{.flags = flags}};
    const client kept{home};
    home.stop();
    const auto ended = run({program_path("rdsd"), "--on-demand", "--socket", home.socket_path()});
    EXPECT_EQ(ended.status, 1);
    EXPECT_THAT(ended.errors, HasSubstr("it had a key or an allow-list"));
    home.start();
    warm_up(kept, kept);
  }
}

} // namespace
} // namespace rdsd::harness
