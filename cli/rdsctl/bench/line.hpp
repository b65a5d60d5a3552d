#pragma once

#include "cli/rdsctl/bench/wire.hpp"

#include <rdsd/socket.hpp>

#include <vector>

namespace rdsd::cli::bench {

struct arrival {
  /// Empty if the datagram is not the benchmark's.
  std::optional<header> head;
  /// Valid until the next receive.
  std::span<char> bytes;
  rds::endpoint from;
};

/// A socket whose calls wait as a program's blocking calls do, but for one `slice` at most, so that
/// either side can look after the other in between.
class line {
public:
  static constexpr std::chrono::milliseconds slice{100};

  /// Nothing that it sent outlives it.
  explicit line(rds::socket bound);

  /// False if there was no room in time.
  bool send(std::span<const char> datagram, const rds::endpoint& to);
  /// Sends a bare header if there is room at once, and gives up on it after a minute.
  bool hint(const header& head, const rds::endpoint& to);
  /// Empty if nothing came in time.
  std::optional<arrival> receive(int flags = 0);

  rds::socket& socket() { return socket_; }

private:
  rds::socket socket_;
  std::vector<char> room_ = std::vector<char>(largest_datagram);
};

} // namespace rdsd::cli::bench
