#include "integration/harness/verdict.hpp"

#include <gtest/gtest.h>

namespace rdsd::harness {

void record_failure(std::string_view text) {
  ADD_FAILURE() << text;
}

bool test_is_failing() {
  return std::uncaught_exceptions() > 0 || testing::Test::HasFailure();
}

} // namespace rdsd::harness
