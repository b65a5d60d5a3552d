#pragma once

#include "testing/core/dice.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

namespace rdsd::test {

using sim::dice;

/// Runs `body` with seeds from 1 to `count`, and stops at the first that fails. RDSD_SEED picks the
/// first seed, and RDSD_SEEDS another count.
template <class Body>
void for_each_seed(std::uint64_t count, Body body) {
  const auto number = [](const char* name, std::uint64_t otherwise) {
    const char* text = std::getenv(name);
    return text == nullptr ? otherwise : std::strtoull(text, nullptr, 10);
  };
  const auto first = number("RDSD_SEED", 1);
  for (auto seed = first; seed < first + number("RDSD_SEEDS", count); ++seed) {
    SCOPED_TRACE("repeat with RDSD_SEED=" + std::to_string(seed) + " RDSD_SEEDS=1");
    body(seed);
    if (testing::Test::HasFailure())
      return;
  }
}

} // namespace rdsd::test
