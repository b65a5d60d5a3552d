#pragma once

#include "cli/rdsctl/bench/histogram.hpp"
#include "cli/rdsctl/bench/session.hpp"

namespace rdsd::cli::bench {

/// What one size of datagram achieves.
struct measurement {
  std::size_t size = 0;
  /// Of the stream: all were read and checked within `seconds`.
  std::uint64_t datagrams = 0;
  double seconds = 0;
  histogram round_trips;

  double datagrams_per_second() const { return static_cast<double>(datagrams) / seconds; }
  double bytes_per_second() const { return datagrams_per_second() * static_cast<double>(size); }
};

/// A stream and then round trips, each for `length` after a short warm-up. It shows
/// its progress if standard error is a terminal.
measurement measure(session& server, std::size_t size, std::chrono::nanoseconds length);

} // namespace rdsd::cli::bench
