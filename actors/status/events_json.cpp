#include "actors/status/events_json.hpp"

#include "actors/events/board.hpp"
#include "actors/events/event_json.hpp"

namespace rdsd {
namespace {

nlohmann::ordered_json json_of_entry(const congestion_entry& entry) {
  return {{"of", entry.topic == node_event_kind::port_congested ? "port" : "credits"},
          {"local", text_or_null(place_text(entry.local))},
          {"remote", text_or_null(place_text(entry.remote))},
          {"uid", number_or_null(entry.user)},
          {"pid", number_unless_zero(entry.pid)},
          {"began", utc_text(entry.began)},
          {"ended", text_or_null(entry.ongoing_since ? "" : utc_text(entry.ended))},
          {"spells", entry.spells},
          {"total_us", entry.total.count()},
          {"longest_us", entry.longest.count()}};
}

} // namespace

void add_event_sections(nlohmann::ordered_json& document, const events_status& status,
                        bool is_brief) {
  auto queues = nlohmann::ordered_json::object();
  for (std::size_t i = 0; i < priority_count; ++i)
    queues[std::string{to_string(static_cast<event_priority>(i))}] = {
        {"queued", status.queued.at(i)}, {"displaced", status.displaced.at(i)}};
  document["events"] = {{"latest_id", status.latest_id},
                        {"local_subscribers", status.local_subscribers},
                        {"remote_subscribers", status.remote_subscribers},
                        {"queues", queues}};

  auto errors = nlohmann::ordered_json::object();
  for (const auto& each : status.errors) {
    auto& record = errors[std::string{traits_of(each.event.kind).name}] = json_of(each.event);
    record["total"] = each.total;
    record["latest_time"] = utc_text(each.latest);
  }
  document["first_errors"] = std::move(errors);

  auto entries = nlohmann::ordered_json::array();
  if (!is_brief)
    for (const auto& each : status.congestion)
      entries.push_back(json_of_entry(each));
  document["congestion_log"] = std::move(entries);
}

} // namespace rdsd
