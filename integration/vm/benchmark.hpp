#pragma once

#include "integration/harness/verdict.hpp"

#include <cstdio>

namespace rdsd::harness {

/// Returns the program's exit status.
inline int run_benchmark(const char* program, void (*body)()) {
  try {
    body();
    return test_is_failing() ? 1 : 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", program, error.what());
    return 1;
  }
}

} // namespace rdsd::harness
