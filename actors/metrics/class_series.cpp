#include "actors/metrics/class_series.hpp"

#include <array>

namespace rdsd::metrics {
namespace {

struct class_figure {
  class_counter which;
  std::string_view name;
  std::string_view help;
};

constexpr std::array<class_figure, 9> class_figures{{
    {class_counter::datagrams_sent, "class_sent_datagrams_total",
     "Datagrams first transmitted, by class."},
    {class_counter::bytes_sent, "class_sent_bytes_total", "Payload first transmitted, by class."},
    {class_counter::datagrams_resent, "class_resent_datagrams_total",
     "Datagrams transmitted again, by class."},
    {class_counter::datagrams_received, "class_received_datagrams_total",
     "New datagrams that arrived, by class."},
    {class_counter::bytes_received, "class_received_bytes_total",
     "New payload that arrived, by class."},
    {class_counter::turns, "class_turns_total", "Turns that links gave the class."},
    {class_counter::turns_delayed_by_rate, "class_turns_delayed_by_rate_total",
     "Turns that the class's rate limit held back."},
    {class_counter::turns_delayed_by_buffer, "class_turns_delayed_by_buffer_total",
     "Turns that waited for reserved or shared buffer."},
    {class_counter::flows_denied, "class_denied_flows_total",
     "Flows that went into the default class, since their user may not use this one."},
}};

} // namespace

void write_classes(text_writer& out, const std::vector<class_status>& classes) {
  if (classes.empty())
    return;
  const auto labels = [](const class_status& each) { return label("class", each.rule.name); };
  for (const auto& [which, name, help] : class_figures) {
    out.family(name, "counter", help);
    for (const auto& each : classes)
      out.count(labels(each), each[which]);
  }
  out.family("class_turn_wait_seconds_total", "counter",
             "How long the class's connections have waited for their turns.");
  for (const auto& each : classes)
    out.seconds(labels(each), std::chrono::microseconds{each[class_counter::turn_wait_us]});
  out.family("class_sockets", "gauge", "Sockets in the class.");
  for (const auto& each : classes)
    out.count(labels(each), each.sockets);
  out.family("class_unacknowledged_datagrams", "gauge",
             "Datagrams of the class for peers without an outcome.");
  for (const auto& each : classes)
    out.count(labels(each), each.backlog.unacknowledged_datagrams);
  out.family("class_waiting_datagrams", "gauge", "Datagrams of the class that have not left yet.");
  for (const auto& each : classes)
    out.count(labels(each), each.backlog.waiting_datagrams);
  out.family("class_oldest_unacknowledged_age_seconds", "gauge",
             "How long the oldest datagram of the class has waited for its outcome.");
  for (const auto& each : classes)
    out.seconds(labels(each), each.backlog.oldest_unacknowledged);
}

} // namespace rdsd::metrics
