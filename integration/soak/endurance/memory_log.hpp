#pragma once

#include "integration/soak/endurance/testbed.hpp"
#include "integration/soak/scorecard.hpp"

namespace rdsd::soak {

/// What the daemons hold, over the course of a run. Only those that are never restarted could show
/// a leak, so they are the ones judged.
class memory_log {
public:
  void sample(testbed& bed);

  /// The medians of each fifth of the samples.
  bench::table by_fifths() const;
  /// Compares the last fifth with the second, by when buffers have been filled.
  void judge(scorecard& score) const;

private:
  static constexpr std::size_t fifths = 5;

  /// Each is the mean of the daemons concerned.
  struct reading {
    double resident_mib = 0;
    double private_mib = 0;
    double shared_mib = 0;
    double descriptors = 0;
    double restarted_mib = 0;
  };

  double median(std::size_t fifth, double reading::* figure) const;

  std::vector<reading> readings_;
};

} // namespace rdsd::soak
