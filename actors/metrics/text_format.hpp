#pragma once

#include "transport/protocol/round_trip_histogram.hpp"

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace rdsd::metrics {

/// `name="value"`. Any bytes will do as the value: what is not printable ASCII shows as `\xNN`.
std::string label(std::string_view name, std::string_view value);

/// Writes Prometheus's text format, version 0.0.4. `labels` are those of `label`, with commas.
class text_writer {
public:
  /// The samples that follow belong to `rdsd_NAME`. `help` is one line without a backslash.
  void family(std::string_view name, std::string_view type, std::string_view help);

  void count(std::string_view labels, std::uint64_t value);
  void ratio(std::string_view labels, double value);
  void seconds(std::string_view labels, std::chrono::nanoseconds value);
  /// A summary has the sum and the count, and a histogram the buckets too.
  void summary(std::string_view labels, const round_trip_histogram& trips);
  void histogram(std::string_view labels, const round_trip_histogram& trips);

  std::string finish() && { return std::move(text_); }

private:
  template <class Number>
  void sample(std::string_view suffix, std::string_view labels, Number value);

  std::string name_;
  std::string text_;
};

} // namespace rdsd::metrics
