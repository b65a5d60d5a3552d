#pragma once

#include "integration/bench/workload.hpp"

namespace rdsd::bench {

/// One run on loopback, in processes that are started for it alone. Throws if any of them fails.
figures try_rdsd(const workload& work);
figures try_zeromq(const workload& work);

} // namespace rdsd::bench
