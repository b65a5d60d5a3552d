#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <numeric>

namespace rdsd {

struct round_trip_histogram {
  /// The longest round trip in each bucket. One more bucket takes the rest.
  static constexpr std::array<std::int64_t, 17> bounds_us{
      25,     50,     100,     250,     500,     1'000,     2'500,     5'000,    10'000,
      25'000, 50'000, 100'000, 250'000, 500'000, 1'000'000, 2'500'000, 5'000'000};

  std::array<std::uint64_t, bounds_us.size() + 1> buckets{};
  std::uint64_t sum_us = 0;

  void add(std::chrono::nanoseconds trip) {
    const auto us = std::max<std::int64_t>(0, (trip.count() + 500) / 1000);
    ++buckets[static_cast<std::size_t>(std::ranges::lower_bound(bounds_us, us) -
                                       bounds_us.begin())];
    sum_us += static_cast<std::uint64_t>(us);
  }

  std::uint64_t count() const {
    return std::accumulate(buckets.begin(), buckets.end(), std::uint64_t{0});
  }

  round_trip_histogram& operator+=(const round_trip_histogram& more) {
    for (std::size_t i = 0; i < buckets.size(); ++i)
      buckets[i] += more.buckets[i];
    sum_us += more.sum_us;
    return *this;
  }

  friend bool operator==(const round_trip_histogram&, const round_trip_histogram&) = default;
};

} // namespace rdsd
