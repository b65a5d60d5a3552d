#pragma once

#include "integration/bench/report/results.hpp"

namespace rdsd::bench {

/// Runs each side of a case so many times. The sides take turns, also at going first, so that a
/// machine whose speed drifts treats them alike. A side that fails says why on standard error.
case_result measure(const bench_case& subject, int runs, seconds per_run);

} // namespace rdsd::bench
