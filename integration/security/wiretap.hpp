#pragma once

#include "integration/harness/network.hpp"

#include <thread>

namespace rdsd::harness {

/// Stands on the path of one TCP link at a time, keeps a copy of it, and can change it. Give the
/// dialer `peer_flag()`, and move its --listen-port so that the peer cannot dial around.
class wiretap {
public:
  explicit wiretap(const endpoint& target);

  std::string peer_flag() const;
  /// All that has passed, in both directions.
  std::string recording() const;
  /// Flips the last bit of what the dialer sends next.
  void damage_next() { damages_ = true; }

private:
  void serve(const std::stop_token& stop);
  /// False if the link has ended.
  bool relay(int from, int to, bool may_damage);

  endpoint target_;
  unique_fd listener_;
  std::atomic<bool> damages_{false};
  mutable std::mutex mutex_;
  std::string recording_;
  std::jthread thread_;
};

} // namespace rdsd::harness
