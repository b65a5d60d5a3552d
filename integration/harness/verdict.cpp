#include "integration/harness/verdict.hpp"

#include <gtest/gtest.h>

#include <atomic>

namespace rdsd::harness {
namespace {

std::atomic<std::size_t> failures_so_far;

} // namespace

void record_failure(std::string_view text) {
  ++failures_so_far;
  ADD_FAILURE() << text;
}

std::size_t recorded_failures() {
  return failures_so_far;
}

bool test_is_failing() {
  return std::uncaught_exceptions() > 0 || testing::Test::HasFailure();
}

} // namespace rdsd::harness
