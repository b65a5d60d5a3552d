#include "actors/metrics/text_format.hpp"

#include <fmt/core.h>

#include <iterator>

namespace rdsd::metrics {

std::string label(std::string_view name, std::string_view value) {
  auto text = fmt::format("{}=\"", name);
  for (const char each : value) {
    if (each == '\\' || each == '"')
      text.append({'\\', each});
    else if (each == '\n')
      text += "\\n";
    else if (each < ' ' || each > '~')
      text += fmt::format("\\\\x{:02x}", static_cast<unsigned char>(each));
    else
      text += each;
  }
  return text + '"';
}

template <class Number>
void text_writer::sample(std::string_view suffix, std::string_view labels, Number value) {
  text_.append(name_).append(suffix);
  if (!labels.empty())
    text_.append("{").append(labels).append("}");
  fmt::format_to(std::back_inserter(text_), " {}\n", value);
}

void text_writer::family(std::string_view name, std::string_view type, std::string_view help) {
  name_ = fmt::format("rdsd_{}", name);
  text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, type);
}

void text_writer::count(std::string_view labels, std::uint64_t value) {
  sample("", labels, value);
}

void text_writer::ratio(std::string_view labels, double value) {
  sample("", labels, value);
}

void text_writer::seconds(std::string_view labels, std::chrono::nanoseconds value) {
  sample("", labels, std::chrono::duration<double>{value}.count());
}

void text_writer::summary(std::string_view labels, const round_trip_histogram& trips) {
  sample("_sum", labels, static_cast<double>(trips.sum_us) / 1e6);
  sample("_count", labels, trips.count());
}

void text_writer::histogram(std::string_view labels, const round_trip_histogram& trips) {
  const auto& bounds = round_trip_histogram::bounds_us;
  std::uint64_t so_far = 0;
  for (std::size_t i = 0; i < trips.buckets.size(); ++i) {
    so_far += trips.buckets[i];
    const auto bound =
        i < bounds.size() ? fmt::format("{}", static_cast<double>(bounds[i]) / 1e6) : "+Inf";
    sample("_bucket", fmt::format("{}{}{}", labels, labels.empty() ? "" : ",", label("le", bound)),
           so_far);
  }
  summary(labels, trips);
}

} // namespace rdsd::metrics
