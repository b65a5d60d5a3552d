#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <random>

namespace rdsd::test {

/// Random choices that are the same for the same seed, with any standard library.
class dice {
public:
  explicit dice(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t any() { return engine_(); }
  template <class T>
  T below(T limit) {
    return static_cast<T>(engine_() % static_cast<std::uint64_t>(limit));
  }
  bool one_in(unsigned count) { return below(count) == 0; }
  /// From 1 to 2^`bits`, with small values as likely as large ones.
  std::size_t magnitude(unsigned bits) { return 1 + below(std::size_t{1} << below(bits + 1)); }
  template <class Range>
  auto& pick(Range& range) {
    return range[below(range.size())];
  }

private:
  std::mt19937_64 engine_;
};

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
