#pragma once

#include "transport/protocol/links/link_path.hpp"
#include "transport/protocol/round_trip_histogram.hpp"

#include <cstdint>
#include <map>

namespace rdsd {

/// Bytes are those of payloads. A datagram that is resent, or arrives again, adds none.
struct traffic_counts {
  std::uint64_t datagrams_sent = 0;
  std::uint64_t bytes_sent = 0;
  std::uint64_t datagrams_resent = 0;
  std::uint64_t datagrams_received = 0;
  std::uint64_t bytes_received = 0;

  traffic_counts& operator+=(const traffic_counts& more) {
    datagrams_sent += more.datagrams_sent;
    bytes_sent += more.bytes_sent;
    datagrams_resent += more.datagrams_resent;
    datagrams_received += more.datagrams_received;
    bytes_received += more.bytes_received;
    return *this;
  }

  friend bool operator==(const traffic_counts&, const traffic_counts&) = default;
};

/// What one connection has carried, by the path that it was on. The figures of peers and links are
/// sums of these, so a batch is counted once, by the actor that has it in hand.
class traffic_meter {
public:
  /// At one more, the paths are forgotten and only their total is kept.
  static constexpr std::size_t max_paths = 2 * max_links_per_peer;

  traffic_meter() = default;
  traffic_meter(const traffic_meter&) = delete;
  traffic_meter& operator=(const traffic_meter&) = delete;

  void count_sent(const link_path& path, std::uint64_t datagrams, std::uint64_t bytes,
                  std::uint64_t resent) {
    auto& counts = on(path);
    counts.datagrams_sent += datagrams;
    counts.bytes_sent += bytes;
    counts.datagrams_resent += resent;
  }

  void count_received(const link_path& path, std::uint64_t datagrams, std::uint64_t bytes) {
    auto& counts = on(path);
    counts.datagrams_received += datagrams;
    counts.bytes_received += bytes;
  }

  const std::map<link_path, traffic_counts>& by_path() const { return paths_; }

  traffic_counts total() const {
    auto sum = forgotten_;
    for (const auto& [path, counts] : paths_)
      sum += counts;
    return sum;
  }

  /// From a datagram's first transmission to its ack, for one datagram at a time.
  round_trip_histogram round_trips;

private:
  traffic_counts& on(const link_path& path) {
    if (latest_ == nullptr || latest_->first != path) {
      if (paths_.size() == max_paths && !paths_.contains(path)) {
        forgotten_ = total();
        paths_.clear();
      }
      latest_ = &*paths_.try_emplace(path).first;
    }
    return latest_->second;
  }

  std::map<link_path, traffic_counts> paths_;
  std::pair<const link_path, traffic_counts>* latest_ = nullptr;
  traffic_counts forgotten_;
};

} // namespace rdsd
