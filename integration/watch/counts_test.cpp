// What status counts of peers, links and discards.
#include "api/control/admin.hpp"
#include "integration/harness/traffic.hpp"
#include "integration/harness/verdict.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

namespace rdsd::harness {
namespace {

struct status_counts : testing::Test {
  void send_and_flush(int count, std::size_t bytes) const {
    for (int i = 0; i < count; ++i)
      sender.send(b.at(4000), std::string(bytes, 'x'));
    ASSERT_EQ(sender.flush(), 0);
  }

  static void await_discards(const node& home, const std::string& reason, std::uint64_t count) {
    wait_for(reason, [&] { return home.status().at("discards").at(reason) == count; });
  }

  node a;
  node b;
  const client sender{a};
  client receiver{b, 4000};
};

TEST_F(status_counts, of_a_peer_and_its_link_agree_with_the_other_end) {
  send_and_flush(100, 10);
  send_and_flush(1, 300'000);
  for (const char* list : {"peers", "links"}) {
    EXPECT_EQ(a.total(list, "datagrams_sent"), 101U);
    EXPECT_EQ(a.total(list, "bytes_sent"), 301'000U);
    EXPECT_EQ(a.total(list, "datagrams_received"), 0U);
    EXPECT_EQ(b.total(list, "datagrams_received"), 101U);
    EXPECT_EQ(b.total(list, "bytes_received"), 301'000U);
  }
  const auto status = a.status();
  const auto& peer = status.at("peers").at(0);
  EXPECT_EQ(peer.at("version"), status.at("version"));
  EXPECT_GE(peer.at("round_trips").at("count"), 2);
  EXPECT_EQ(peer.at("round_trips").at("buckets").size(),
            status.at("round_trip_bounds_us").size() + 1);
  wait_for("a probe",
           [&] { return a.status().at("peers").at(0).at("probe_round_trips").at("count") != 0; });
}

TEST_F(status_counts, outlast_a_reset_and_count_it_with_its_resends) {
  send_and_flush(5, 10);
  b.process().pause();
  sender.send(b.at(4000), "0123456789");
  wait_for("it to leave", [&] { return a.total("peers", "datagrams_sent") == 6; });
  ASSERT_EQ(a.reset_links(), 1U);
  b.restart(); // It has read nothing of the last one.
  ASSERT_EQ(sender.flush(), 0);
  for (const char* list : {"peers", "links"}) {
    EXPECT_EQ(a.total(list, "bytes_sent"), 60U);
    EXPECT_EQ(a.total(list, "datagrams_resent"), 1U);
    EXPECT_GE(a.total(list, "resets"), 1U);
  }
}

TEST_F(status_counts, age_a_datagram_from_when_it_was_sent_until_its_outcome) {
  send_and_flush(1, 1);
  b.stop();
  const auto began = std::chrono::steady_clock::now();
  for (const char* list : {"sockets", "connections", "peers"}) {
    sender.send(b.at(4000), "a later one makes it no younger");
    const auto before = a.total(list, "oldest_unacknowledged_us");
    wait_for("it to age",
             [&] { return a.total(list, "oldest_unacknowledged_us") > before + 50'000; });
  }
  const auto status = a.status();
  const std::chrono::microseconds age{status.at("backlog").at("oldest_unacknowledged_us")};
  EXPECT_GT(age, std::chrono::milliseconds{100});
  EXPECT_LT(age, std::chrono::steady_clock::now() - began + std::chrono::seconds{1});
  EXPECT_EQ(status.at("peers").at(0).at("unacknowledged_datagrams"), 3);
  b.start();
  ASSERT_EQ(sender.flush(), 0);
  EXPECT_EQ(a.total("sockets", "oldest_unacknowledged_us"), 0U);
  EXPECT_EQ(a.total("peers", "oldest_unacknowledged_us"), 0U);
}

TEST_F(status_counts, have_each_discard_under_its_reason) {
  send_and_flush(4, 1);
  receiver.close();
  await_discards(b, "unread_at_close", 4);
  sender.send(b.at(4000), "nobody is there");
  await_discards(a, "refused_no_socket", 1);
  await_discards(b, "arrived_no_socket", 1);

  const endpoint dead{fresh_loopback_address(), 4000};
  ASSERT_EQ(sender.try_send_with_deadline(dead, "late", 0, 1), 0);
  await_discards(a, "refused_deadline", 1);
  sender.send(dead, "withdrawn");
  sender.cancel(dead);
  await_discards(a, "refused_cancelled", 1);

  client hasty{a};
  hasty.set_option(SOL_SOCKET, SO_LINGER, linger{1, 0});
  hasty.send(dead, "left behind");
  wait_for("the node to see it",
           [&] { return a.total("sockets", "unacknowledged_datagrams") == 1; });
  hasty.close();
  await_discards(a, "in_doubt_linger_over", 1);
  EXPECT_EQ(a.counter("datagrams_refused"), 3U);
  EXPECT_EQ(a.counter("datagrams_in_doubt"), 1U);
}

TEST_F(status_counts, cover_more_sockets_than_are_asked_at_once_and_in_brief_only_the_busy) {
  std::vector<client> idle;
  idle.reserve(140);
  while (idle.size() < 140)
    idle.emplace_back(b);
  send_and_flush(1, 1);
  EXPECT_EQ(b.status().at("sockets").size(), 141U);
  const daemon_choice choice{b.socket_path()};
  const auto brief = nlohmann::json::parse(
      value_of(control::take_status(value_of(control::ask_for_brief_status()))));
  EXPECT_EQ(brief.at("backlog").at("sockets"), 141);
  EXPECT_EQ(brief.at("sockets").size(), 1U);
  EXPECT_EQ(brief.at("peers").at(0).at("datagrams_received"), 1);
}

} // namespace
} // namespace rdsd::harness
