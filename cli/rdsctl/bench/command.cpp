#include "cli/common/command_line.hpp"
#include "cli/common/io.hpp"
#include "cli/common/private_daemon.hpp"
#include "cli/common/route.hpp"
#include "cli/common/terminal.hpp"
#include "cli/common/watchdog.hpp"
#include "cli/rdsctl/bench/report.hpp"
#include "cli/rdsctl/bench/server.hpp"
#include "cli/rdsctl/commands.hpp"
#include "cli/rdsctl/sections.hpp"

#include <fmt/core.h>

#include <charconv>
#include <ranges>
#include <thread>

namespace rdsd::cli {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;
using endpoints = std::vector<rds::endpoint>;

constexpr std::string_view bench_help = R"(Usage: rdsctl bench [OPTION]... [HOST[:PORT]]
   or: rdsctl bench --serve [--timeout SECONDS] [ADDR[:PORT]]

Measures rate, bandwidth and round trips to HOST, where the second form must be
running. Without HOST it measures between two sockets of this node. The number
of every datagram is checked. With no daemon running, it starts a private one.

      --serve            serve clients, one at a time, until interrupted
                         (default ADDR: 0.0.0.0; default PORT: 5201)
      --size LIST        up to 16 datagram sizes, each from 16 to 1M
                         (default: 64,1K,64K; K is 1024)
      --seconds SECONDS  the length of each size's stream, and of its round
                         trips (default: 1)
      --timeout SECONDS  the longest wait for the other side
                         (default: 5; 0 waits for ever)
      --from ADDR        send from here (default: the node's best address)
      --json             print the results as JSON

Example:
  rdsctl bench --serve                  # on 192.0.2.2
  rdsctl bench --size 64,1M 192.0.2.2   # on another host
)";

std::size_t parse_size(std::string_view text) {
  static const std::map<std::string_view, std::size_t> units{
      {"", 1},          {"B", 1},       {"k", 1 << 10}, {"K", 1 << 10},
      {"KiB", 1 << 10}, {"m", 1 << 20}, {"M", 1 << 20}, {"MiB", 1 << 20}};
  std::uint32_t count = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), count);
  const auto unit = units.find({end, text.data() + text.size()});
  const std::size_t size = problem == std::errc{} && unit != units.end() ? count * unit->second : 0;
  if (size < bench::header::size || size > bench::largest_datagram)
    throw usage_error{fmt::format("--size takes sizes from 16 to 1M, not '{}'", text)};
  return size;
}

std::vector<std::size_t> parse_sizes(std::string_view list) {
  constexpr std::size_t most_sizes = 16;
  std::vector<std::size_t> sizes;
  for (const auto each : std::views::split(list, ','))
    sizes.push_back(parse_size({each.begin(), each.end()}));
  if (sizes.empty() || sizes.size() > most_sizes)
    throw usage_error{fmt::format("--size takes from 1 to {} sizes", most_sizes)};
  return sizes;
}

endpoints resolve_with_default_port(std::string_view argument) {
  auto all = resolve(argument, port_rule::optional);
  for (auto& each : all)
    each = each.port() == 0 ? each.with_port(bench::default_port) : each;
  return all;
}

/// Not the wildcard, for which a private daemon would listen to the whole network.
endpoints own_address() {
  const auto status = fetch_status();
  const auto& owned = status.at("node").at("addresses");
  return resolve(owned.empty() ? "127.0.0.1" : owned.front().get<std::string>(),
                 port_rule::forbidden);
}

int serve(const command_line& given, milliseconds patience) {
  for (const char* other : {"size", "seconds", "from", "json"})
    given.forbid_together({"serve", other});
  const auto addresses =
      resolve_with_default_port(given.operands().empty() ? "0.0.0.0" : given.operands().front());
  std::optional<watchdog> guard{patience};
  rds::socket socket = open_socket_starting_daemon();
  bind_to_any(socket, addresses);
  const auto own = socket.local_endpoint();
  bench::server server{std::move(socket), patience, notice};
  guard.reset();
  notice(fmt::format("listening on {}", own.to_string()));
  server.run();
  return 0;
}

/// Serves on a thread. If that fails, its socket closes, and so the client fails too.
std::jthread serve_in_background(rds::socket bound) {
  return std::jthread{[socket = std::move(bound)](const std::stop_token& stop) mutable {
    try {
      bench::server{std::move(socket), 0s, [](std::string_view) {}}.run(stop);
    } catch (const std::exception&) {
      return;
    }
  }};
}

int measure(const command_line& given, milliseconds patience) {
  const auto sizes = parse_sizes(given.text("size").value_or("64,1K,64K"));
  const auto length = given.seconds("seconds").value_or(1s);
  if (length == 0s)
    throw usage_error{"--seconds must be more than 0"};
  const auto from = given.text("from");
  auto sources = from ? resolve(*from, port_rule::forbidden) : endpoints{};
  auto hosts =
      given.operands().empty() ? endpoints{} : resolve_with_default_port(given.operands().front());

  std::jthread own_server;
  std::optional<watchdog> guard{patience};
  rds::socket socket = open_socket_starting_daemon();
  if (hosts.empty()) {
    sources = from ? sources : own_address();
    rds::socket other_end;
    bind_to_any(other_end, sources);
    hosts = {other_end.local_endpoint()};
    own_server = serve_in_background(std::move(other_end));
  }
  const rds::endpoint host = bind_and_connect(socket, sources, hosts);
  const rds::endpoint own = socket.local_endpoint();
  guard.reset();

  bench::session session{std::move(socket), host, patience};
  const auto path = bench::path_between(own, host);
  const bool as_json = given.has("json");
  if (!as_json)
    print(bench::table_heading(path));
  std::vector<bench::measurement> results;
  for (const std::size_t size : sizes) {
    results.push_back(bench::measure(session, size, length));
    if (!as_json)
      print(bench::table_line(results.back()));
  }
  session.finish();
  if (as_json)
    print(bench::json_of(path, results));
  return 0;
}

} // namespace

int bench_command(const std::vector<std::string>& arguments) {
  const command_line given{arguments,
                           {bench_help, {"serve", "json"}, {"size", "seconds", "timeout", "from"}}};
  given.limit_operands(1);
  const auto patience = given.seconds("timeout").value_or(5s);
  return given.has("serve") ? serve(given, patience) : measure(given, patience);
}

} // namespace rdsd::cli
