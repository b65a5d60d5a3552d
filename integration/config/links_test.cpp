// What a reload does to links, and that it costs no datagram.
#include "integration/config/configured.hpp"
#include "integration/harness/steady_stream.hpp"

#include <deque>

namespace rdsd::harness {
namespace {

/// Three nodes with one to three loops, each of which streams to the next.
class reloading_ring {
public:
  explicit reloading_ring(const std::string& text) {
    for (std::size_t i = 0; i < size; ++i) {
      senders_.emplace_back(nodes_.emplace_back(loops_line(i) + text));
      receivers_.emplace_back(nodes_.back());
    }
    for (std::size_t i = 0; i < size; ++i)
      streams_.emplace_back(senders_[i], receivers_[(i + 1) % size]);
  }

  /// One node after another. Returns how many links that has closed.
  std::uint32_t roll_out(const std::string& text) const {
    std::uint32_t closed = 0;
    for (std::size_t i = 0; i < size; ++i) {
      closed += nodes_[i].reload(loops_line(i) + text).links_closed;
      await_progress();
    }
    return closed;
  }

  void hang_up_on_all() const {
    for (const auto& each : nodes_)
      each.process().signal(SIGHUP);
  }

  void await_progress() const {
    for (const auto& stream : streams_)
      stream.await_progress();
  }

  void await_links(const std::string& field, const std::string& value) const {
    for (const auto& each : nodes_)
      each.await_column("links", field, {value, value});
  }

  const node& first() const { return nodes_.front(); }
  std::string first_key() const { return first().status().at("node").at("keys").at(0); }

private:
  static constexpr std::size_t size = 3;

  static std::string loops_line(std::size_t index) {
    return "threads = " + std::to_string(index + 1) + "\n";
  }

  std::deque<configured_node> nodes_;
  std::deque<numbered_client> senders_;
  std::deque<numbered_client> receivers_;
  std::deque<steady_stream> streams_;
};

/// As an operator should, so that no reload reads half of it.
void replace_keys(const key_file& in_use, const std::vector<unsigned>& numbers) {
  std::filesystem::rename(key_file{numbers}.path(), in_use.path());
}

TEST(reloaded_keys, are_turned_on_and_off_under_traffic) {
  const key_file keys;
  const auto optional = line_for(keys) + "key-optional = yes";
  const reloading_ring nodes{""};
  nodes.await_links("security", "none");
  nodes.roll_out(optional);
  nodes.await_links("security", "encrypted");
  EXPECT_EQ(nodes.roll_out(line_for(keys)), 0U);
  EXPECT_EQ(nodes.roll_out(optional), 0U);
  nodes.roll_out("");
  nodes.await_links("security", "none");
}

TEST(reloaded_keys, are_rotated_under_traffic) {
  const key_file keys{{1}};
  const reloading_ring nodes{line_for(keys)};
  const auto old_key = nodes.first_key();
  nodes.await_links("key", old_key);
  replace_keys(keys, {1, 2});
  EXPECT_EQ(nodes.roll_out(line_for(keys)), 0U);
  replace_keys(keys, {2, 1});
  nodes.roll_out(line_for(keys));
  EXPECT_NE(nodes.first_key(), old_key);
  nodes.await_links("key", nodes.first_key());
  replace_keys(keys, {2});
  EXPECT_EQ(nodes.roll_out(line_for(keys)), 0U);
}

TEST(reloaded_keys, may_be_replaced_on_all_nodes_at_once_again_and_again) {
  const key_file keys{{0}};
  const reloading_ring nodes{line_for(keys)};
  for (unsigned round = 1; round <= 12; ++round) {
    replace_keys(keys, {round});
    nodes.hang_up_on_all();
    nodes.first().await_counter("reloads", round);
    nodes.await_links("key", nodes.first_key());
    nodes.await_progress();
  }
}

/// Streams in both directions.
struct busy_pair {
  explicit busy_pair(const std::string& text) : a{"threads = 2\n" + text}, b{text} {
    await_progress();
  }

  void await_progress() const {
    there.await_progress();
    back.await_progress();
  }

  /// Returns once `b` has found that it cannot come back.
  void shut_b_out(const std::string& text, const std::string& reason) const {
    const auto failed = b.counter("dials_failed");
    EXPECT_EQ(a.reload("threads = 2\n" + text).links_closed, 1U);
    EXPECT_THAT(a.log(), HasSubstr(reason));
    b.await_counter("dials_failed", failed + 1);
    EXPECT_THAT(a.column("links", "peer"), ElementsAre());
    EXPECT_EQ(a.counter("links_revoked"), 1U);
  }

  configured_node a;
  configured_node b;
  std::array<numbered_client, 2> on_a{numbered_client{a}, numbered_client{a}};
  std::array<numbered_client, 2> on_b{numbered_client{b}, numbered_client{b}};
  steady_stream there{on_a[0], on_b[0]};
  steady_stream back{on_b[1], on_a[1]};
};

TEST(reloaded_keys, shut_out_a_peer_whose_key_is_removed_until_it_has_the_new_one) {
  const key_file before{{1}};
  const key_file after{{2}};
  const busy_pair net{line_for(before)};
  net.shut_b_out(line_for(after), "has been removed");
  net.b.reload(line_for(after));
  net.await_progress();
}

TEST(reloaded_keys, shut_out_a_peer_without_one_once_they_are_required) {
  const key_file keys;
  const busy_pair net{""};
  net.shut_b_out(line_for(keys), "this node now requires one");
  net.b.reload(line_for(keys));
  net.await_progress();
}

TEST(reloaded_allow_list, closes_the_links_of_a_peer_whose_datagrams_then_wait) {
  const busy_pair net{""};
  EXPECT_EQ(net.a.reload("threads = 2\n" + line_for("allow-peer", net.b.address())).links_closed,
            0U);
  net.shut_b_out(line_for("allow-peer", fresh_loopback_address()), "not listed with --allow-peer");
  net.a.reload("threads = 2");
  net.await_progress();
}

TEST(reloaded_allow_list, stops_one_address_of_a_peer_on_the_link_of_another) {
  const auto second = fresh_loopback_address();
  const node peer{{.addresses = {fresh_loopback_address(), second}}};
  const configured_node home;
  const client inside{home};
  const client allowed{peer};
  const client other{peer, {second, 0}};
  warm_up(allowed, inside);
  warm_up(other, inside);
  warm_up(inside, other);
  ASSERT_EQ(run_on(home, {"rdsctl", "link", "disable", to_string(second)}).status, 0);
  warm_up(other, inside);
  home.reload(line_for("allow-peer", peer.address()));
  other.send(inside.name(), "in");
  inside.send(other.name(), "out");
  for (int i = 0; i < 20; ++i) {
    allowed.send(inside.name(), "allowed");
    ASSERT_EQ(inside.receive().payload, "allowed");
  }
  EXPECT_FALSE(other.try_receive());
  home.reload("");
  EXPECT_EQ(inside.receive().payload, "in");
}

TEST_F(lower_kernel, is_read_to_the_end_and_kept_out_once_a_reload_takes_it_off_the_list) {
  const key_file keys;
  const config_file file{line_for(keys) + line_for("kernel-peer", ends.first)};
  home.options().flags = {"--config", file.path()};
  home.restart(SIGTERM);
  auto wire = kernel.call();
  kernel.send(wire, its_port, our_port, "before");
  EXPECT_EQ(socket.receive().payload, "before");
  file.write(line_for(keys));
  EXPECT_EQ(reload_at(home.socket_path()).links_closed, 1U);
  kernel.send(wire, its_port, our_port, "on its way");
  kernel.serve_to_the_end(wire);
  wire.close();
  EXPECT_EQ(socket.receive().payload, "on its way");
  home.await_column("links", "peer", {});
  const auto again = kernel.connect();
  again.write(kernel.next(its_port, our_port, "after").bytes());
  EXPECT_TRUE(is_closed_by_peer(again.fd()));
  EXPECT_FALSE(socket.try_receive());
}

TEST(reloaded_peer, is_where_the_next_dial_goes) {
  const node moved{{.flags = {"--listen-port", "16399"}}};
  const configured_node home{"threads = 3"};
  const client sender{home};
  const client receiver{moved};
  sender.send(receiver.name(), "found");
  home.await_counter("dials_failed", 1);
  home.reload("threads = 3\npeer = " + to_string(moved.address()) + "=" +
              to_string(moved.at(16399)));
  EXPECT_EQ(receiver.receive().payload, "found");
}

TEST(reloaded_timeouts, hold_for_links_that_are_up) {
  const node peer;
  const configured_node home{"probe-interval = 86400000\npeer-timeout = 86400000"};
  warm_up(client{home}, client{peer});
  peer.process().pause();
  home.reload("probe-interval = 20\nprobe-timeout = 20\npeer-timeout = 100");
  await_log(home, "the peer was silent for 100 ms");
}

} // namespace
} // namespace rdsd::harness
