#pragma once

#include "integration/bench/port.hpp"

/// What the two processes of a run do, the same for every system. Each receiver checks the size
/// and number of every message, and throws at the first that is wrong.
namespace rdsd::bench {

using seconds = std::chrono::duration<double>;

struct workload {
  traffic kind = traffic::one_way;
  std::size_t message_bytes = 0;
  /// The measured part. A warm-up of a fifth as long comes before it.
  seconds duration{};
};

/// Messages per second for one-way traffic; p50 and p99 in microseconds for round trips. One of
/// the two processes has them, and the other has none.
using figures = std::vector<double>;

figures act_as_server(const workload& work, message_port& port);
figures act_as_client(const workload& work, message_port& port);

/// The value that `fraction` of the values do not exceed. There must be at least one.
double percentile(std::vector<double> values, double fraction);

} // namespace rdsd::bench
