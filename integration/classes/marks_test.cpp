// DSCP marks, as they are on the packets. two_rails_test.cpp looks at those of RDMA.
#include "integration/classes/packet_watch.hpp"
#include "integration/classes/support.hpp"

namespace rdsd::harness {
namespace {

using marks_by_source = std::map<ip_address, std::set<unsigned>>;

class marked_pair {
public:
  marked_pair(bool is_v6, std::string_view near_text, std::string_view far_text)
      : here_(address_of(is_v6 ? "fd00::1" : "127.0.0.1")),
        there_(address_of(is_v6 ? "fd00::2" : "127.0.0.2")),
        network_(is_v6 ? std::vector{here_, there_} : std::vector<ip_address>{}),
        near(near_text, {.addresses = {here_}, .network = &network_}),
        far(far_text, {.addresses = {there_}, .network = &network_}) {}

  /// The marks that a datagram from `asker` and its answer from `server` have on the wire.
  marks_by_source marks_between(const client& asker, const client& server) {
    const auto text = "exchange number " + std::to_string(++exchanges_) + '.';
    asker.send(server.name(), text);
    server.send(asker.name(), server.receive().payload);
    EXPECT_EQ(asker.receive().payload, text);
    return watch_.marks_of(text);
  }

  marks_by_source both_ways(unsigned dscp) const { return {{here_, {dscp}}, {there_, {dscp}}}; }

  void await_marked(const client& asker, unsigned dscp) const {
    asker.send(far.at(0), "");
    asker.receive();
    await_marked_link(near, dscp);
    await_marked_link(far, dscp);
  }

private:
  ip_address here_;
  ip_address there_;
  private_network network_;
  packet_watch watch_{network_};
  int exchanges_ = 0;

public:
  configured_node near;
  configured_node far;
};

struct marks : testing::Test {
  void SetUp() override {
    if (::geteuid() != 0 || !private_network::is_available())
      GTEST_SKIP() << "only root can watch packets";
  }
};

TEST_F(marks, are_on_the_packets_of_their_classes_and_on_no_others) {
  const auto table = "class = quotes tos=1 dscp=46\nclass = backup tos=2 dscp=8\n"
                     "class = logs tos=3 dscp=8\nclass = plain tos=4";
  for (const bool is_v6 : {false, true}) {
    marked_pair net{is_v6, table, table};
    for (const auto& [name, dscp] : std::initializer_list<std::pair<const char*, unsigned>>{
             {"quotes", 46}, {"backup", 8}, {"plain", 0}, {"default", 0}, {"logs", 8}}) {
      const auto asker = socket_in(net.near, name);
      net.await_marked(asker, dscp == 0 ? 46 : dscp);
      EXPECT_EQ(net.marks_between(asker, socket_in(net.far, name)), net.both_ways(dscp)) << name;
    }
    EXPECT_THAT(net.near.column("links", "dscp"), testing::UnorderedElementsAre("0", "8", "46"));
  }
}

TEST_F(marks, follow_either_table_or_the_lower_of_the_two_and_each_reload) {
  marked_pair net{false, "class = a tos=1 dscp=46", "class = a tos=1"};
  const auto asker = socket_in(net.near, "a");
  const auto server = socket_in(net.far, "a");
  net.await_marked(asker, 46);
  EXPECT_EQ(net.marks_between(asker, server), net.both_ways(46));

  net.far.reload("class = a tos=1 dscp=10");
  net.await_marked(asker, 10);
  EXPECT_EQ(net.marks_between(asker, server), net.both_ways(10));

  net.near.reload("class = a tos=1");
  net.far.reload("class = a tos=1");
  for (const node* each : {&net.near, &net.far})
    each->await_column("links", "dscp", {"0"});
  EXPECT_EQ(net.marks_between(asker, server), net.both_ways(0));
  EXPECT_EQ(net.near.status().at("links_down").size(), 0U);
}

} // namespace
} // namespace rdsd::harness
