#pragma once

#include <cstdint>
#include <random>

namespace rdsd::sim {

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

} // namespace rdsd::sim
