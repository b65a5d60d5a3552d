#pragma once

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <vector>

namespace rdsd::cli::bench {

/// Any number of durations in fixed memory. A percentile is too high by less than 1%.
class histogram {
public:
  using duration = std::chrono::nanoseconds;

  /// `sample` is not negative.
  void add(duration sample) {
    ++buckets_[bucket_of(static_cast<std::uint64_t>(sample.count()))];
    ++count_;
    least_ = std::min(least_, sample);
    most_ = std::max(most_, sample);
  }

  std::uint64_t count() const { return count_; }

  /// These need at least one sample.
  duration least() const { return least_; }
  duration most() const { return most_; }
  /// By nearest rank.
  duration percentile(double fraction) const {
    const auto rank = static_cast<std::uint64_t>(std::ceil(fraction * static_cast<double>(count_)));
    std::size_t bucket = 0;
    for (std::uint64_t seen = buckets_[0]; seen < rank;)
      seen += buckets_.at(++bucket);
    return std::clamp(duration{top_of(bucket)}, least_, most_);
  }

private:
  /// A bucket holds the values that agree in this many bits after their highest.
  static constexpr unsigned fine_bits = 7;

  static std::size_t bucket_of(std::uint64_t value) {
    const auto dropped = static_cast<std::size_t>(std::bit_width(value >> (fine_bits + 1)));
    return (dropped << fine_bits) + (value >> dropped);
  }

  static std::uint64_t top_of(std::size_t bucket) {
    const std::size_t dropped = std::max<std::size_t>(bucket >> fine_bits, 1) - 1;
    return ((bucket - (dropped << fine_bits) + 1) << dropped) - 1;
  }

  std::vector<std::uint64_t> buckets_ = std::vector<std::uint64_t>(64 << fine_bits);
  std::uint64_t count_ = 0;
  duration least_ = duration::max();
  duration most_{};
};

} // namespace rdsd::cli::bench
