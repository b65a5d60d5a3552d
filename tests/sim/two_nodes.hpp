#pragma once

#include "tests/sim/cluster.hpp"
#include "tests/support.hpp"

namespace rdsd::sim {

using namespace std::chrono_literals;
using channel::admission;
using testing::ElementsAre;
using testing::IsEmpty;

struct two_nodes : testing::Test {
  /// Brings a link up, dialed by `a`, and leaves nothing in any queue.
  wire& link_up() {
    a.send(b.name(), "first");
    net.run_for(200ms);
    EXPECT_THAT(b.receive_all(), ElementsAre("first"));
    a.events();
    return *net.wires().at(0);
  }

  /// Returns how many datagrams of 1000 bytes it took to be turned away as congested.
  std::size_t congest(client& from, client& reader) {
    reader.set_buffers(4096, 4096);
    std::size_t count = 0;
    for (; from.send(reader.name(), test::pattern(1000, count)) == admission::accepted; ++count)
      net.run_for(10ms);
    EXPECT_TRUE(from.sending().backlog_of(reader.name()).congested);
    return count;
  }

  cluster net{2};
  client& a = net.bind(0, 4000);
  client& b = net.bind(1, 4000);
  const endpoint nobody{cluster::address(1), 9};
};

} // namespace rdsd::sim
