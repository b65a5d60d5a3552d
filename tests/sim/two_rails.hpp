#pragma once

#include "tests/sim/cluster.hpp"
#include "tests/support.hpp"

#include <fmt/core.h>

#include <deque>

namespace rdsd::sim {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

/// Two nodes on two networks, and numbered datagrams both ways between their first addresses.
class two_rails {
public:
  explicit two_rails(std::uint64_t seed = 1, equipment fitted = {.rails = 2})
      : net{2, seed, 2, fitted} {}

  /// First contact, and the time that standby links have to come up.
  void meet() {
    flow(1ms);
    net.run_for(2s);
  }

  /// Sends each millisecond, and returns the longest that `b` went without a datagram.
  cluster::duration flow(cluster::duration span, bool both_ways = false) {
    cluster::duration pause{};
    cluster::duration longest{};
    for (; span > 0ms; span -= 1ms) {
      send(0);
      if (both_ways)
        send(1);
      net.run_for(1ms);
      receive(0);
      pause = receive(1) ? 0ms : pause + 1ms;
      longest = std::max(longest, pause);
    }
    return longest;
  }

  void send(std::size_t from, std::size_t size = 100) {
    auto payload = test::pattern(size, ++serial_);
    if (at(from).send(at(1 - from).name(), payload) == channel::admission::accepted)
      on_the_way_.at(1 - from).push_back(std::move(payload));
  }

  void expect_all_delivered() {
    for (int round = 0; round < 100 && a.outstanding() + b.outstanding() != 0; ++round) {
      net.run_for(50ms);
      receive(0);
      receive(1);
    }
    for (const std::size_t node : {0U, 1U}) {
      receive(node);
      EXPECT_EQ(on_the_way_.at(node).size(), 0U);
      EXPECT_EQ(at(node).outstanding(), 0U);
    }
    EXPECT_EQ(total(counter::datagrams_in_doubt) + total(counter::malformed_frames), 0U);
  }

  void black_hole(std::uint8_t network, bool dead = true) {
    net.set_muted(0, network, dead);
    net.set_muted(1, network, dead);
  }

  void reset(std::uint8_t network) {
    for (const auto& line : net.wires())
      if (line->ends[0].address.bytes[14] == network)
        line->cut();
  }

  peer_status peer_of(std::size_t node) { return net.peers(node).at(0); }

  link_status link(std::size_t node, std::uint8_t network) {
    for (const auto& each : peer_of(node).links)
      if (each.path.ends.local == cluster::address(node, network))
        return each;
    throw std::runtime_error{"there is no link on that rail"};
  }

  /// Each as in "0 tcp active", with the number of its network first.
  std::vector<std::string> links(std::size_t node) {
    std::vector<std::string> lines;
    for (const auto& each : peer_of(node).links)
      lines.push_back(fmt::format("{} {} {}", each.path.ends.local.bytes[14],
                                  to_string(each.path.transport), each.state));
    return lines;
  }

  std::uint64_t total(counter which) const { return net.count(0, which) + net.count(1, which); }

  cluster net;
  client& a = net.bind(0, 4000);
  client& b = net.bind(1, 4000);

private:
  client& at(std::size_t node) { return node == 0 ? a : b; }

  bool receive(std::size_t node) {
    auto& expected = on_the_way_.at(node);
    const auto arrived = at(node).receive_all();
    at(node).events();
    for (const auto& payload : arrived) {
      if (expected.empty() || payload != expected.front())
        throw std::runtime_error{"a datagram was lost, repeated or reordered"};
      expected.pop_front();
    }
    return !arrived.empty();
  }

  std::array<std::deque<std::string>, 2> on_the_way_;
  std::uint64_t serial_ = 0;
};

} // namespace rdsd::sim
