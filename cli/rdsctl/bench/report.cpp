#include "cli/rdsctl/bench/report.hpp"

#include "cli/common/io.hpp"
#include "cli/common/terminal.hpp"
#include "cli/rdsctl/sections.hpp"

#include <fmt/core.h>

namespace rdsd::cli::bench {
namespace {

double microseconds(histogram::duration span) {
  return std::chrono::duration<double, std::micro>{span}.count();
}

/// Least, p50, p99, p99.9 and most.
std::array<double, 5> summary_of(const histogram& trips) {
  return {microseconds(trips.least()), microseconds(trips.percentile(0.5)),
          microseconds(trips.percentile(0.99)), microseconds(trips.percentile(0.999)),
          microseconds(trips.most())};
}

bool holds(const json& list, const json& value) {
  return std::find(list.begin(), list.end(), value) != list.end();
}

} // namespace

path path_between(const rds::endpoint& from, const rds::endpoint& to) {
  const auto status = fetch_status();
  for (const auto& peer : status.at("peers")) {
    if (!holds(peer.at("addresses"), to.address()))
      continue;
    for (const auto& link : status.at("links"))
      if (holds(peer.at("addresses"), link.at("peer")))
        return {from, to, link.at("transport")};
    return {from, to, "unknown"};
  }
  return {from, to, "local"};
}

std::string table_heading(const path& measured) {
  return fmt::format("From {} to {} ({})\n{:^10}{:^23}{:^45}\n"
                     "{:>10}{:>13}{:>10}{:>9}{:>9}{:>9}{:>9}{:>9}\n",
                     measured.from.address(), measured.to.to_string(), escaped(measured.transport),
                     "", "  ------ one way ------", "  ------------- round trip, us --------------",
                     "SIZE", "DATAGRAMS/S", "MB/S", "MIN", "P50", "P99", "P99.9", "MAX");
}

std::string table_line(const measurement& result) {
  auto text = fmt::format("{:>10} {:12.0f} {:9.1f}", size_text(result.size),
                          result.datagrams_per_second(), result.bytes_per_second() / 1e6);
  for (const double each : summary_of(result.round_trips))
    text += fmt::format(" {:8.1f}", each);
  return text + '\n';
}

std::string json_of(const path& measured, const std::vector<measurement>& results) {
  json whole{{"from", measured.from.to_string()},
             {"to", measured.to.to_string()},
             {"transport", measured.transport}};
  for (const auto& each : results) {
    const auto [least, p50, p99, p999, most] = summary_of(each.round_trips);
    whole["results"].push_back({{"datagram_bytes", each.size},
                                {"stream",
                                 {{"datagrams", each.datagrams},
                                  {"seconds", each.seconds},
                                  {"datagrams_per_second", each.datagrams_per_second()},
                                  {"bytes_per_second", each.bytes_per_second()}}},
                                {"round_trip",
                                 {{"count", each.round_trips.count()},
                                  {"min_us", least},
                                  {"p50_us", p50},
                                  {"p99_us", p99},
                                  {"p99_9_us", p999},
                                  {"max_us", most}}}});
  }
  return whole.dump(2) + '\n';
}

} // namespace rdsd::cli::bench
