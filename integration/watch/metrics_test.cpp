// rdsd --metrics, as Prometheus and worse clients see it.
#include "integration/harness/programs.hpp"
#include "integration/harness/steady_stream.hpp"
#include "integration/harness/verdict.hpp"

#include <gmock/gmock.h>

#include <poll.h>

#include <set>
#include <sstream>

namespace rdsd::harness {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

struct scraped_node : testing::Test {
  unique_fd connect_and_say(std::string_view bytes) const {
    auto connection = tcp_connect(port.address, port);
    ::send(connection.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    return connection;
  }

  /// All that comes before the server hangs up.
  static std::string read_all(const unique_fd& connection) {
    std::string text;
    for (std::array<char, 4096> some{};;) {
      if (!polls(connection.get(), POLLIN))
        throw std::runtime_error{"the server does not hang up"};
      const auto count = ::read(connection.get(), some.data(), some.size());
      if (count <= 0)
        return text;
      text.append(some.data(), static_cast<std::size_t>(count));
    }
  }

  std::string ask(const std::string& start) const {
    return read_all(connect_and_say(start + " HTTP/1.1\r\nHost: node\r\n\r\n"));
  }

  std::string page() const {
    const auto answer = ask("GET /metrics");
    if (!answer.starts_with("HTTP/1.1 200"))
      throw std::runtime_error{"the scrape failed: " + answer};
    return answer.substr(answer.find("\r\n\r\n") + 4);
  }

  std::map<std::string, double> samples() const {
    std::map<std::string, double> all;
    std::istringstream lines{page()};
    for (std::string line; std::getline(lines, line);)
      if (const auto space = line.rfind(' '); !line.starts_with('#'))
        all[line.substr(0, space)] = std::stod(line.substr(space));
    return all;
  }

  void await_sample(const std::string& series, double at_least) const {
    wait_for(series, [&] { return samples()[series] >= at_least; });
  }

  std::string of_b(const std::string& name) const {
    return name + "{peer=\"" + to_string(b.address()) + "\"}";
  }

  const endpoint port{fresh_loopback_address(), 9464};
  node a{{.addresses = {port.address}, .flags = {"--metrics", to_string(port)}}};
  node b;
  numbered_client sender{a};
  numbered_client receiver{b, {}, 4000};
};

TEST_F(scraped_node, passes_promtool_and_has_all_that_the_alerts_use) {
  // ./run sets it, so that there this cannot be skipped.
  const auto promtool = variable("RDSD_PROMTOOL");
  if (!promtool)
    GTEST_SKIP() << "RDSD_PROMTOOL does not name a promtool";
  sender.send_next(b.at(4000), 10);
  sender.send({fresh_loopback_address(), 1}, "for a peer that is down");
  await_sample(of_b("rdsd_peer_round_trip_seconds_count"), 1);
  const auto text = page();
  const auto checked = run({*promtool, "check", "metrics"}, {.input = text});
  EXPECT_EQ(checked.status, 0);
  EXPECT_EQ(checked.output + checked.errors, "");
  EXPECT_NE(run({*promtool, "check", "metrics"}, {.input = text + "no_help 1\n"}).status, 0);

  output_of({*promtool, "check", "rules", ALERT_RULES});
  const auto rules = read_file(ALERT_RULES);
  for (auto at = rules.find("rdsd_"); at != std::string::npos; at = rules.find("rdsd_", at + 1)) {
    const auto end = rules.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at);
    EXPECT_THAT(text, testing::ContainsRegex('\n' + rules.substr(at, end - at) + "[ {]"));
  }
}

TEST_F(scraped_node, shows_traffic_backlog_and_round_trips_under_its_prefix) {
  sender.send_next(b.at(4000), 10);
  ASSERT_EQ(sender.flush(), 0);
  b.stop();
  sender.send_next(b.at(4000), 3);
  await_sample(of_b("rdsd_peer_oldest_unacknowledged_age_seconds"), 0.1);
  const auto now = samples();
  EXPECT_EQ(now.at("rdsd_datagrams_acknowledged_total"), 10);
  EXPECT_GE(now.at(of_b("rdsd_peer_sent_datagrams_total")), 10);
  EXPECT_EQ(now.at(of_b("rdsd_peer_unacknowledged_datagrams")), 3);
  EXPECT_EQ(now.at(of_b("rdsd_peer_up")), 0);
  EXPECT_EQ(now.at("rdsd_sockets{state=\"open\"}"), 1);
  EXPECT_GE(now.at("rdsd_round_trip_seconds_count{of=\"data\"}"), 1);
  for (const auto& [series, value] : now)
    EXPECT_THAT(series, StartsWith("rdsd_"));
}

TEST_F(scraped_node, has_no_counter_fall_through_resets_and_a_peers_loss_of_state) {
  std::map<std::string, double> highest;
  const auto sent = of_b("rdsd_peer_sent_datagrams_total");
  const auto send_and_compare = [&] {
    const auto before = highest[sent];
    sender.send(b.at(9), "refused or not");
    wait_for("it to be counted", [&] {
      auto now = samples();
      for (const auto& [series, value] : highest)
        if (series.find("_total") != std::string::npos || series.find("le=") != std::string::npos) {
          EXPECT_GE(now[series], value) << series;
        }
      highest = now;
      return now[sent] > before;
    });
  };
  send_and_compare();
  a.reset_links();
  send_and_compare();
  b.lose_state();
  b.start();
  send_and_compare();
  EXPECT_GE(highest[of_b("rdsd_peer_resets_total")], 2);
}

TEST_F(scraped_node, answers_only_a_reading_of_its_one_page) {
  EXPECT_THAT(ask("GET /metrics?x=1"), HasSubstr("Content-Type: text/plain; version=0.0.4"));
  EXPECT_THAT(ask("HEAD /metrics"),
              testing::AllOf(StartsWith("HTTP/1.1 200"), testing::EndsWith("\r\n\r\n")));
  EXPECT_THAT(ask("GET /"), StartsWith("HTTP/1.1 404"));
  EXPECT_THAT(ask("POST /metrics"), StartsWith("HTTP/1.1 405"));
  for (const auto& junk : {std::string{"\r\nnonsense\r\n\r\n"}, "GET /" + std::string(40'000, 'a'),
                           std::string{"GET /metrics HTTP/9.9\r\n\r\n"},
                           std::string{"\x16\x03\x01\xff\x01 / x\r\n\r\n"}})
    EXPECT_THAT(read_all(connect_and_say(junk)), testing::Not(HasSubstr("rdsd_")));
  EXPECT_THAT(page(), HasSubstr("rdsd_info{"));
}

TEST_F(scraped_node, is_scraped_and_carries_on_beside_a_crowd_of_idle_clients) {
  const steady_stream stream{sender, receiver};
  stream.await_progress();
  const auto before = open_descriptors(a.process().pid());
  std::vector<unique_fd> crowd;
  crowd.reserve(200);
  while (crowd.size() < 200)
    crowd.push_back(connect_and_say(crowd.size() % 2 == 0 ? "" : "GET /metrics HTTP/1.1\r\nHo"));
  EXPECT_THAT(page(), HasSubstr("rdsd_info{"));
  EXPECT_LE(open_descriptors(a.process().pid()), before + 40);
  EXPECT_EQ(read_all(crowd.front()), "");
  stream.await_progress();
  a.stop();
  a.start(); // It can have the port again at once.
}

TEST_F(scraped_node, asks_its_loops_once_a_second_however_many_scrape) {
  const auto began = std::chrono::steady_clock::now();
  std::set<double> gatherings;
  for (int i = 0; i < 20; ++i)
    gatherings.insert(samples().at("rdsd_actor_messages_total"));
  EXPECT_LE(std::ssize(gatherings),
            1 + ((std::chrono::steady_clock::now() - began) / std::chrono::seconds{1}));
}

TEST_F(scraped_node, that_cannot_have_its_port_says_so_and_leaves_nothing_behind) {
  const scratch_folder folder;
  const auto start = [&](const std::string& where) {
    return run(built({"rdsd", "--address", to_string(fresh_loopback_address()), "--socket",
                      folder.path() / "rdsd.sock", "--metrics", where}));
  };
  const auto taken = start(to_string(port));
  EXPECT_EQ(taken.status, 1);
  EXPECT_EQ(taken.errors,
            "rdsd: cannot serve metrics on " + to_string(port) + ": Address already in use\n");
  for (const char* wrong : {"9464", "127.0.0.1", "127.0.0.1:0", "localhost:9464"})
    EXPECT_EQ(start(wrong).status, 2) << wrong;
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

} // namespace
} // namespace rdsd::harness
