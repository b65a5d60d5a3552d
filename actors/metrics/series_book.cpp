#include "actors/metrics/series_book.hpp"

#include <algorithm>
#include <utility>

namespace rdsd::metrics {
namespace {

/// A figure that has fallen has begun anew.
void grow(std::uint64_t& total, std::uint64_t before, std::uint64_t now) {
  total += now >= before ? now - before : now;
}

void grow(round_trip_histogram& total, const round_trip_histogram& before,
          const round_trip_histogram& now) {
  for (std::size_t i = 0; i < total.buckets.size(); ++i)
    grow(total.buckets[i], before.buckets[i], now.buckets[i]);
  grow(total.sum_us, before.sum_us, now.sum_us);
}

void grow(traffic_counts& total, const traffic_counts& before, const traffic_counts& now) {
  for (const auto field : {&traffic_counts::datagrams_sent, &traffic_counts::bytes_sent,
                           &traffic_counts::datagrams_resent, &traffic_counts::datagrams_received,
                           &traffic_counts::bytes_received})
    grow(total.*field, before.*field, now.*field);
}

template <class Series>
auto& gauges_of(Series& series) {
  if (!series.now)
    series.now.emplace();
  return *series.now;
}

} // namespace

void series_book::update(const node_status& status) {
  before_ = std::exchange(latest_, {});
  peers_.forget_gauges();
  links_.forget_gauges();
  std::map<ip_address, ip_address> names;
  // Addresses at which nobody has answered get only the names that are left.
  for (const bool has_answered : {true, false}) {
    for (const auto& peer : status.peers) {
      if (peer.addresses.empty() ||
          has_answered != (peer.incarnation != 0 || peer.level != redundancy::down))
        continue;
      const auto name = take(peer);
      for (const auto& address : peer.addresses)
        names[address] = name;
    }
  }
  for (const auto& each : status.connections)
    take(each, names.try_emplace(each.key.remote, each.key.remote).first->second);
  peers_.free_names();
  links_.free_names();
  before_.clear();
}

ip_address series_book::take(const peer_status& peer) {
  const auto known = std::ranges::find_if(
      peer.addresses, [this](const ip_address& each) { return peers_.named.contains(each); });
  const auto name = known != peer.addresses.end() ? *known : peer.addresses.front();
  auto& series = peers_[name];
  auto& level = gauges_of(series).level;
  level = std::max(level, peer.level);
  add_growth(series.counted, {origin::group, peer.group_id, {}},
             {.resets = peer.resets, .probe_round_trips = peer.probe_round_trips});
  for (const auto& link : peer.links) {
    auto& on_path = links_[link.path.plain()];
    auto& now = gauges_of(on_path);
    // One path has a link for each mark, or towards a kernel for each class.
    now = {now.is_up || link.is_up, link.mode, now.connections + link.connections,
           link.round_trip ? link.round_trip : now.round_trip};
    add_growth(on_path.counted, {origin::link, link.id, link.path}, {.resets = link.resets});
  }
  return name;
}

void series_book::take(const connection_status& connection, const ip_address& peer) {
  auto& series = peers_[peer];
  gauges_of(series).backlog += connection.backlog;
  add_growth(series.counted, {origin::connection, connection.epoch, {}},
             {.traffic = connection.traffic, .round_trips = connection.round_trips});
  for (const auto& [path, traffic] : connection.traffic_by_path)
    add_growth(links_[path.plain()].counted, {origin::lane, connection.epoch, path},
               {.traffic = traffic});
}

void series_book::add_growth(activity& total, const source& from, const activity& now) {
  const auto& before = before_[from];
  grow(total.traffic, before.traffic, now.traffic);
  grow(total.resets, before.resets, now.resets);
  grow(total.round_trips, before.round_trips, now.round_trips);
  grow(total.probe_round_trips, before.probe_round_trips, now.probe_round_trips);
  latest_[from] = now;
}

} // namespace rdsd::metrics
