#pragma once

#include "actors/status.hpp"

#include <map>
#include <optional>
#include <tuple>

namespace rdsd::metrics {

/// The figures of a peer or link that only grow.
struct activity {
  traffic_counts traffic;
  std::uint64_t resets = 0;
  round_trip_histogram round_trips;
  round_trip_histogram probe_round_trips;

  friend bool operator==(const activity&, const activity&) = default;
};

struct peer_gauges {
  redundancy level = redundancy::down;
  backlog_status backlog;
};

struct link_gauges {
  bool is_up = false;
  link_mode mode = link_mode::enabled;
  std::size_t connections = 0;
  std::optional<link_time::duration> round_trip;
};

/// The series of up to `Most` peers or links, and one more that the rest share.
template <class Name, class Gauges, std::size_t Most>
struct series_table {
  static constexpr std::size_t most = Most;

  struct series {
    activity counted;
    /// Empty if the latest status did not list it.
    std::optional<Gauges> now;
  };

  series& operator[](const Name& name) {
    return named.size() < Most || named.contains(name) ? named[name] : rest;
  }

  void forget_gauges() {
    rest.now.reset();
    for (auto& [name, each] : named)
      each.now.reset();
  }

  /// Only a name that has counted nothing is given up, since it would come back with less.
  void free_names() {
    std::erase_if(named, [](const auto& each) {
      return !each.second.now && each.second.counted == activity{};
    });
  }

  std::map<Name, series> named;
  series rest;
};

/// Turns one status after another into series that never fall.
///
/// The figures in a status belong to connections, links and groups, which end, begin anew and
/// change peers. So each one's growth since the last status is added to the series that it is in.
class series_book {
public:
  using peer_table = series_table<ip_address, peer_gauges, 1024>;
  using link_table = series_table<link_path, link_gauges, 2048>;

  void update(const node_status& status);

  const peer_table& peers() const { return peers_; }
  const link_table& links() const { return links_; }

private:
  enum class origin : std::uint8_t { group, link, connection, lane };
  using source = std::tuple<origin, std::uint64_t, link_path>;

  /// Returns the name of its series.
  ip_address take(const peer_status& peer);
  void take(const connection_status& connection, const ip_address& peer);
  void add_growth(activity& total, const source& from, const activity& now);

  peer_table peers_;
  link_table links_;
  std::map<source, activity> before_;
  std::map<source, activity> latest_;
};

} // namespace rdsd::metrics
