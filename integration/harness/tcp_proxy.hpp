#pragma once

#include "integration/harness/network.hpp"

#include <array>
#include <list>
#include <thread>

namespace rdsd::harness {

/// Stands between a dialing node and its peer, and breaks or stalls their TCP links on request.
/// Give the dialer `peer_flag()`. To keep the peer from dialing back around the proxy, move the
/// dialer's --listen-port.
class tcp_proxy {
public:
  enum direction : std::uint8_t { to_target, from_target };

  /// Listens on a free port of the target's address.
  explicit tcp_proxy(const endpoint& target);

  /// The value for rdsd's --peer.
  std::string peer_flag() const;

  /// Lets exactly `bytes` more pass in that direction, and then breaks the link that carries them.
  void cut_after(direction way, std::uint64_t bytes);
  /// Breaks every link. What was held is lost.
  void cut();
  /// Keeps back all that travels in that direction, on new links too, until `release`.
  void hold(direction way);
  void release(direction way);

  std::uint64_t bytes_passed(direction way) const;
  /// Bytes that it has taken and not yet passed on.
  std::size_t bytes_held(direction way) const;
  /// How often a `cut_after` has struck.
  std::uint64_t cuts() const;

private:
  struct relayed_link {
    /// Both are indexed by direction: where its bytes come from, and those that wait.
    std::array<unique_fd, 2> sources;
    std::array<std::string, 2> waiting;
  };
  struct valve {
    std::uint64_t passed = 0;
    std::optional<std::uint64_t> cut_at;
    bool held = false;
  };

  void serve(const std::stop_token& stop);
  void sleep_until_ready() const;
  void accept_link();
  /// False if the link has ended.
  bool relay(relayed_link& link, direction way);

  endpoint target_;
  unique_fd listener_;
  /// Guards the three members after it.
  mutable std::mutex mutex_;
  std::list<relayed_link> links_;
  std::array<valve, 2> valves_;
  std::uint64_t cuts_ = 0;
  std::jthread thread_;
};

} // namespace rdsd::harness
