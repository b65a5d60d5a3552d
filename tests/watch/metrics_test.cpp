// From one status after another to the page that Prometheus reads.
#include "actors/metrics/page.hpp"
#include "actors/metrics/text_format.hpp"
#include "tests/support.hpp"

#include <fmt/core.h>

namespace rdsd::test {
namespace {

using testing::HasSubstr;
using testing::Not;

struct metrics_page : testing::Test {
  /// With one connection and one link, which have `id`.
  void add_peer(const std::string& address, std::uint64_t id, std::uint64_t sent) {
    const link_path path{{ip("10.0.0.1"), ip(address)}};
    node.status.peers.push_back(
        {.addresses = {ip(address)},
         .incarnation = id,
         .level = redundancy::single,
         .links = {{.id = id, .path = path, .state = "active", .is_up = true}},
         .group_id = id});
    node.status.connections.push_back({.key = {path.ends.local, path.ends.remote},
                                       .backlog = {.unacknowledged_datagrams = 1},
                                       .epoch = id,
                                       .traffic = {.datagrams_sent = sent},
                                       .traffic_by_path = {{path, {.datagrams_sent = sent}}}});
  }

  /// The next status starts empty.
  std::string scrape() {
    book.update(node.status);
    auto page = metrics::write_page(node, book, {"1.2.3"});
    node.status = {};
    return page;
  }

  static std::string sent_to(const std::string& peer, std::uint64_t count) {
    return fmt::format("\nrdsd_peer_sent_datagrams_total{{peer=\"{}\"}} {}\n", peer, count);
  }

  node_snapshot node;
  metrics::series_book book;
};

TEST_F(metrics_page, counts_on_when_a_connection_is_replaced_or_gone) {
  add_peer("10.0.0.2", 1, 100);
  EXPECT_THAT(scrape(), HasSubstr(sent_to("10.0.0.2", 100)));
  add_peer("10.0.0.2", 2, 7);
  EXPECT_THAT(scrape(), HasSubstr(sent_to("10.0.0.2", 107)));
  EXPECT_THAT(scrape(),
              testing::AllOf(HasSubstr(sent_to("10.0.0.2", 107)), Not(HasSubstr("rdsd_peer_up{"))));
  add_peer("10.0.0.2", 3, 1);
  EXPECT_THAT(scrape(), HasSubstr("rdsd_link_sent_datagrams_total{rail=\"10.0.0.1\",peer=\"10.0.0."
                                  "2\",transport=\"tcp\"} 108\n"));
}

TEST_F(metrics_page, counts_nothing_twice_when_two_addresses_turn_out_to_be_one_peer) {
  add_peer("10.0.0.2", 1, 100);
  add_peer("10.0.0.3", 2, 50);
  scrape();
  add_peer("10.0.0.2", 1, 100);
  add_peer("10.0.0.3", 2, 55);
  node.status.peers.pop_back();
  node.status.peers.front().addresses.push_back(ip("10.0.0.3"));
  EXPECT_THAT(scrape(), testing::AllOf(HasSubstr(sent_to("10.0.0.2", 105)),
                                       HasSubstr(sent_to("10.0.0.3", 50))));
}

TEST_F(metrics_page, has_one_series_for_all_past_the_bound_and_a_bounded_size) {
  for (unsigned i = 0; i < 3000; ++i)
    add_peer(fmt::format("10.1.{}.{}", i / 250, (i % 250) + 1), i + 1, 1);
  node.status.sockets.resize(10'000);
  const auto page = scrape();
  EXPECT_THAT(page, HasSubstr(sent_to("other", 3000 - 1024)));
  EXPECT_THAT(page, HasSubstr("rdsd_peer_unacknowledged_datagrams{peer=\"other\"} 1976\n"));
  EXPECT_THAT(page, HasSubstr("rdsd_link_sent_datagrams_total{rail=\"other\",peer=\"other\","
                              "transport=\"other\"} 952\n"));
  EXPECT_THAT(page, HasSubstr("rdsd_peers{state=\"up\"} 3000\n"));
  EXPECT_THAT(page, Not(HasSubstr("rdsd_peer_up{peer=\"other\"}")));
  EXPECT_LT(std::ranges::count(page, '\n'), 35'000);
  EXPECT_LT(page.size(), 3U << 20);
}

TEST_F(metrics_page, gives_no_name_for_good_to_an_address_that_never_answered) {
  for (unsigned i = 0; i < 1100; ++i)
    node.status.peers.push_back(
        {.addresses = {ip(fmt::format("10.1.{}.{}", i / 250, (i % 250) + 1))}, .group_id = i + 2});
  add_peer("10.9.0.1", 1, 5);
  EXPECT_THAT(scrape(), HasSubstr(sent_to("10.9.0.1", 5)));
  EXPECT_THAT(scrape(), Not(HasSubstr("10.1.")));
}

TEST_F(metrics_page, has_cumulative_buckets_in_seconds) {
  add_peer("10.0.0.2", 1, 2);
  node.status.connections.front().round_trips.add(std::chrono::microseconds{80});
  node.status.connections.front().round_trips.add(std::chrono::seconds{60});
  const auto page = scrape();
  for (const char* line :
       {R"(bucket{of="data",le="5e-05"} 0)", R"(bucket{of="data",le="0.0001"} 1)",
        R"(bucket{of="data",le="5"} 1)", R"(bucket{of="data",le="+Inf"} 2)",
        R"(sum{of="data"} 60.00008)", R"(count{of="probe"} 0)"})
    EXPECT_THAT(page, HasSubstr(fmt::format("\nrdsd_round_trip_seconds_{}\n", line)));
}

TEST(metrics_label, keeps_any_text_inside_its_quotes) {
  EXPECT_EQ(metrics::label("rail", "a\"} 1\nb\\\xff\r"), R"(rail="a\"} 1\nb\\\\xff\\x0d")");
}

} // namespace
} // namespace rdsd::test
