// UCX, through its own benchmark. That takes a number of messages rather than a time.
#include "integration/bench/trials/meters.hpp"
#include "integration/bench/trials/trials.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <sstream>

namespace rdsd::bench {
namespace {

struct outcome {
  double half_trip_us = 0;
  double per_second = 0;
  double cpu_seconds_each = 0;
};

/// Its last line is: iterations, 3 latencies, 2 bandwidths and 2 rates, each last one overall.
outcome parse(const std::string& output) {
  std::istringstream last_line{output.substr(output.rfind('\n', output.size() - 2) + 1)};
  std::vector<double> fields;
  for (double field = 0; last_line >> field; last_line.ignore())
    fields.push_back(field);
  if (fields.size() != 8)
    throw std::runtime_error{"cannot read the output of ucx_perftest"};
  return {fields[1], fields[7]};
}

bool listens(const harness::child_process& server) {
  const auto sockets = harness::read_file(fmt::format("/proc/{}/net/tcp", server.pid()));
  return sockets.find(" 00000000:0000 0A ") != std::string::npos;
}

/// Empty if it takes longer than `limit`.
std::optional<outcome> run_perftest(const workload& work, long messages, seconds limit) {
  // Its server listens on every address that it can see.
  const harness::private_network network;
  const harness::child_options inside{
      .environment = {{"UCX_TLS", work.local ? "sm" : "tcp"}, {"UCX_NET_DEVICES", "lo"}},
      .prepare = [&] { network.enter(); }};
  harness::child_process server{std::vector<std::string>{"ucx_perftest"}, inside};
  // Until it has entered the namespace, its /proc shows the host's sockets.
  harness::wait_for("ucx_perftest to listen", [&] {
    return !server.running() ||
           (harness::read_file(fmt::format("/proc/{}/comm", server.pid())) == "ucx_perftest\n" &&
            listens(server));
  });
  const long warm_up = messages / 5;
  harness::child_process client{{"ucx_perftest", "127.0.0.1", "-f", "-v", "-t",
                                 work.kind == traffic::stream ? "tag_bw" : "tag_lat", "-s",
                                 std::to_string(work.message_bytes), "-n", std::to_string(messages),
                                 "-w", std::to_string(warm_up)},
                                inside};
  if (!harness::eventually([&] { return !client.running(); },
                           std::chrono::ceil<std::chrono::milliseconds>(limit)))
    return std::nullopt;
  if (client.wait() != 0 || server.wait() != 0)
    throw std::runtime_error{"ucx_perftest failed"};
  auto measured = parse(client.output());
  measured.cpu_seconds_each =
      cpu_seconds({server.pid(), client.pid()}) / static_cast<double>(messages + warm_up);
  return measured;
}

} // namespace

std::string ucx_release() {
  const auto said = harness::run({"ucx_info", "-v"}).output;
  const auto first = said.find_first_of("0123456789");
  if (first == std::string::npos)
    return "";
  return said.substr(first, said.find_first_not_of("0123456789.", first) - first);
}

figures try_ucx(const workload& work, const setup& /*how*/) {
  if (ucx_release().empty())
    throw unavailable{"not installed"};
  if (!harness::private_network::is_available())
    throw unavailable{"this user may not make a network namespace"};

  // Short runs find the number of messages that fills the time, which later ones start from.
  constexpr double fewest = 20;
  constexpr double fastest_growth = 200;
  constexpr int most_tries = 6;
  static std::map<std::tuple<traffic, std::size_t, bool>, double> known;
  double& messages =
      known.try_emplace({work.kind, work.message_bytes, work.local}, fewest).first->second;
  for (int tries = 1;; ++tries) {
    // Spinning processes that have to share a core slow down a thousandfold.
    const bool is_fewest = messages <= fewest;
    const seconds limit = (3 * work.duration) + (is_fewest ? harness::patience() : seconds{1});
    const auto got = run_perftest(work, std::lround(messages), limit);
    if (!got && is_fewest)
      throw std::runtime_error{"ucx_perftest did not end"};
    if (!got) {
      messages = std::max(messages / fastest_growth, fewest);
      continue;
    }
    // A round trip counts as two of its messages.
    const double rate = got->per_second / (work.kind == traffic::stream ? 1 : 2);
    const double filling = std::max(rate * work.duration.count(), fewest);
    const bool was_long_enough = messages >= filling / 2;
    messages = std::min(filling, messages * fastest_growth);
    if (!was_long_enough && tries < most_tries)
      continue;
    figures measured{{metrics::rate.key, rate}, {metrics::cpu.key, 1e6 * got->cpu_seconds_each}};
    if (work.kind == traffic::round_trip)
      measured[metrics::p50.key] = 2 * got->half_trip_us;
    return measured;
  }
}

} // namespace rdsd::bench
