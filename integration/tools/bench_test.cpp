// `rdsctl bench`. Its speed is not judged.
#include "cli/rdsctl/bench/histogram.hpp"
#include "cli/rdsctl/bench/wire.hpp"
#include "integration/tools/support.hpp"

#include <nlohmann/json.hpp>

namespace rdsd::harness {
namespace {

using cli::bench::header;
using cli::bench::kind;
using std::chrono::nanoseconds;
using testing::ContainsRegex;

std::string datagram_of(const header& head, std::size_t size = header::size) {
  std::string datagram(size, '\0');
  head.store(datagram);
  return datagram;
}

std::string next_reply(const client& socket) {
  for (;;)
    if (auto got = socket.receive().payload; header::load(got)->what != kind::probe)
      return got;
}

void await_notice(child_process& process, const std::string& text) {
  wait_for(text, [&] { return process.errors().find(text) != std::string::npos; });
}

/// The server runs on `b`, and clients on `a`. Nobody times out unless a test asks for that.
class rdsctl_bench : public two_nodes {
protected:
  std::unique_ptr<child_process> start_server(const std::string& timeout = "0") const {
    auto server = start_on(b, {"rdsctl", "bench", "--serve", "--timeout", timeout, target});
    await_listening(*server);
    return server;
  }

  words command(const std::string& seconds, const std::string& timeout = "0") const {
    return {"rdsctl", "bench", "--seconds", seconds, "--timeout", timeout, target};
  }

  /// Returns once it has the server's turn, which it keeps until it is ended.
  std::unique_ptr<child_process> start_long_run(const std::string& timeout = "0") const {
    auto run = start_on(a, command("600", timeout));
    wait_for("the heading", [&] { return !run->output().empty() || !run->running(); });
    return run;
  }

  static void expect_failure(child_process& run, const std::string& text) {
    EXPECT_EQ(run.wait(), 1);
    EXPECT_THAT(run.errors(), AllOf(IsOneLine(), HasSubstr(text)));
  }
};

TEST_F(rdsctl_bench, shows_a_row_per_size_and_serves_one_client_after_another) {
  const auto server = start_server();
  for (int turn = 0; turn < 2; ++turn) {
    const auto ended = run_on(a, command("0.01"));
    EXPECT_EQ(ended.status, 0);
    EXPECT_EQ(ended.errors, "");
    EXPECT_THAT(ended.output, HasSubstr(" to " + target + " (tcp)\n"));
    for (const std::string size : {"64 B", "1.0 KiB", "64.0 KiB"})
      EXPECT_THAT(ended.output, ContainsRegex(size + " +[0-9]+( +[0-9]+\\.[0-9]){6}\n"));
  }
}

TEST_F(rdsctl_bench, its_json_agrees_with_what_the_daemons_carried) {
  const auto server = start_server();
  auto arguments = command("0.02");
  arguments.insert(arguments.end(), {"--json", "--size", "16,1M"});
  const auto report = nlohmann::json::parse(run_on(a, arguments).output);
  EXPECT_EQ(report.at("to"), target);
  EXPECT_EQ(report.at("transport"), "tcp");
  ASSERT_EQ(report.at("results").size(), 2U);
  EXPECT_EQ(report["results"][0].at("datagram_bytes"), 16);
  EXPECT_EQ(report["results"][1].at("datagram_bytes"), 1 << 20);
  std::uint64_t streamed = 0;
  std::uint64_t trips = 0;
  for (const auto& each : report["results"]) {
    const auto& stream = each.at("stream");
    const double rate = stream.at("datagrams").get<double>() / stream.at("seconds").get<double>();
    EXPECT_GE(stream.at("seconds"), 0.02);
    EXPECT_DOUBLE_EQ(stream.at("datagrams_per_second"), rate);
    EXPECT_DOUBLE_EQ(stream.at("bytes_per_second"), rate * each["datagram_bytes"].get<double>());
    std::vector<double> rising{0};
    for (const char* field : {"min_us", "p50_us", "p99_us", "p99_9_us", "max_us"})
      rising.push_back(each.at("round_trip").at(field));
    EXPECT_TRUE(rising[1] > 0 && std::ranges::is_sorted(rising)) << each;
    streamed += stream["datagrams"].get<std::uint64_t>();
    trips += each["round_trip"].at("count").get<std::uint64_t>();
  }
  EXPECT_GT(b.counter("datagrams_delivered"), streamed + trips);
  EXPECT_GT(a.counter("datagrams_delivered"), trips);
  await_notice(*server, "all in order");
}

TEST_F(rdsctl_bench, without_a_host_it_measures_within_the_node) {
  const auto ended = run_on(a, {"rdsctl", "bench", "--seconds=0.01", "--timeout=0", "--json"});
  EXPECT_EQ(nlohmann::json::parse(ended.output).at("transport"), "local");
  EXPECT_GT(a.counter("datagrams_delivered"), 0U);
}

TEST_F(rdsctl_bench, shows_progress_on_a_terminal) {
  const auto server = start_server();
  terminal screen;
  const auto run = start_on(a, command("600"), {.errors_fd = screen.device()});
  EXPECT_THAT(screen.await("MB/s"), ContainsRegex("64 B stream +\\[[#.]{20}\\] [0-9]+/s"));
}

TEST_F(rdsctl_bench, says_what_to_run_if_nothing_serves) {
  expect_failure(*start_on(a, command("1")), target + " is not served: run `rdsctl bench --serve`");
}

TEST_F(rdsctl_bench, gives_up_on_a_node_that_is_down) {
  b.stop();
  expect_failure(*start_on(a, command("1", "0.2")), target + " did not answer within 0.2 s");
}

TEST_F(rdsctl_bench, gives_up_on_a_port_that_never_answers) {
  const client mute{b, 4000};
  expect_failure(*start_on(a, command("1", "0.2")), "did not answer within 0.2 s");
}

TEST_F(rdsctl_bench, notices_a_server_that_dies) {
  const auto server = start_server();
  const auto run = start_long_run();
  server->end_with(SIGKILL);
  expect_failure(*run, target + " has gone");
}

TEST_F(rdsctl_bench, notices_a_server_that_dies_owing_an_answer) {
  client server{b, 4000};
  const auto run = start_on(a, command("0.001"));
  const auto client_end = server.receive().from;
  server.send(client_end, datagram_of({kind::answer, 0}));
  while (header::load(server.receive().payload)->what != kind::probe) {
  }
  server.close();
  expect_failure(*run, target + " has gone");
}

TEST_F(rdsctl_bench, gives_up_on_a_server_that_stops) {
  const auto server = start_server();
  const auto run = start_long_run("1");
  server->pause();
  expect_failure(*run, "did not answer within 1 s");
}

TEST_F(rdsctl_bench, a_second_client_gives_up_or_gets_the_turn_when_the_first_dies) {
  const auto server = start_server();
  const auto first = start_long_run();
  first->pause();
  const auto impatient = run_on(a, command("0.01", "2"));
  EXPECT_EQ(impatient.status, 1);
  EXPECT_THAT(impatient.errors, HasSubstr("is still busy with another client after 2 s"));

  const auto patient = start_on(a, command("0.01"));
  await_notice(*patient, "waiting, since");
  first->end_with(SIGKILL);
  EXPECT_EQ(patient->wait(), 0);
  EXPECT_THAT(server->errors(), HasSubstr("has gone"));
}

TEST_F(rdsctl_bench, a_silent_client_loses_its_turn_and_is_told) {
  const auto server = start_server("0.2");
  const client socket{a};
  socket.send(b.at(4000), datagram_of({kind::hello, 0}));
  EXPECT_EQ(next_reply(socket), datagram_of({kind::answer, 0}));
  await_notice(*server, "has lost its turn");
  socket.send(b.at(4000), datagram_of({kind::data, 1}));
  EXPECT_EQ(next_reply(socket), datagram_of({kind::stranger}));
}

TEST_F(rdsctl_bench, a_server_on_the_wildcard_serves_each_address_of_its_node) {
  const std::vector addresses{fresh_loopback_address(), fresh_loopback_address()};
  const node both{{.addresses = addresses}};
  const auto server = start_on(both, {"rdsctl", "bench", "--serve", "--timeout=0"});
  await_notice(*server, "listening on 0.0.0.0:5201");
  for (const auto& each : addresses)
    EXPECT_EQ(
        run_on(a, {"rdsctl", "bench", "--seconds=0.001", "--timeout=0", to_string(each)}).status,
        0);
}

TEST_F(rdsctl_bench, the_server_ignores_noise_and_reports_a_gap) {
  const auto server = start_server();
  const client socket{a};
  for (const auto& each :
       {noise(0), noise(15), noise(100), datagram_of({}, (1 << 20) + 1),
        datagram_of({kind::hello, 0}), datagram_of({kind::data, 1}), datagram_of({kind::data, 3})})
    socket.send(b.at(4000), each);
  EXPECT_EQ(next_reply(socket), std::string("RDSB\1\5\0\0\0\0\0\0\0\0\0\0", header::size));
  EXPECT_EQ(next_reply(socket), std::string("RDSB\1\10\0\0\0\0\0\0\0\0\0\2", header::size));
  await_notice(*server, "sent number 3 in place of 2");
}

TEST_F(rdsctl_bench, the_client_rejects_each_wrong_answer) {
  const client server{b, 4000};
  const std::vector<std::pair<std::string, std::string>> cases{
      {"hello yourself", "is not `rdsctl bench --serve`"},
      {datagram_of({kind::hello}), "is not `rdsctl bench --serve`"},
      {datagram_of({kind::stranger, 0, 2}), "speaks version 2"},
      {datagram_of({kind::stranger}), "has dropped this client"},
      {datagram_of({kind::answer, 1}), "answered number 0 of 16 bytes with number 1 of 16"},
      {datagram_of({kind::answer, 0}, 17), "with number 0 of 17"},
      {datagram_of({kind::out_of_order, 7}), "expected number 7"}};
  for (const auto& [answer, complaint] : cases) {
    const auto run = start_on(a, command("1"));
    server.send(server.receive().from, answer);
    expect_failure(*run, complaint);
  }
}

TEST(rdsctl_bench_histogram, a_percentile_is_less_than_one_percent_too_high) {
  for (const std::int64_t unit : {1L, 997L, 1'000'000'007L}) {
    cli::bench::histogram samples;
    for (std::int64_t i = 1024; i > 0; --i)
      samples.add(nanoseconds{i * unit});
    EXPECT_EQ(samples.least().count(), unit);
    EXPECT_EQ(samples.percentile(1).count(), 1024 * unit);
    for (std::int64_t rank = 1; rank <= 1024; ++rank) {
      const auto found = samples.percentile(static_cast<double>(rank) / 1024).count();
      EXPECT_GE(found, rank * unit);
      EXPECT_LT(found * 100, rank * unit * 101);
    }
  }
}

} // namespace
} // namespace rdsd::harness
