#pragma once

#include "api/base/node_event.hpp"

#include <nlohmann/json.hpp>

/// An event as the status and `rdsctl events --json` show it.
namespace rdsd {

/// Empty where the event has no such end.
inline std::string place_text(const endpoint& where) {
  if (where == endpoint{})
    return {};
  return where.port == 0 ? to_string(where.address) : to_string(where);
}

inline std::string_view to_string(event_transport transport) {
  constexpr std::array<std::string_view, 3> names{"", "tcp", "rdma"};
  return names.at(static_cast<std::size_t>(transport));
}

inline nlohmann::ordered_json text_or_null(std::string_view text) {
  return text.empty() ? nlohmann::ordered_json{} : nlohmann::ordered_json(text);
}

template <class Number>
nlohmann::ordered_json number_or_null(std::optional<Number> number) {
  return number ? nlohmann::ordered_json(*number) : nlohmann::ordered_json{};
}

inline nlohmann::ordered_json number_unless_zero(std::uint64_t number) {
  return number_or_null(number == 0 ? std::nullopt : std::optional{number});
}

inline nlohmann::ordered_json json_of(const node_event& event) {
  return {{"id", number_unless_zero(event.id)},
          {"time", utc_text(event.time)},
          {"first_time", utc_text(event.first_time)},
          {"priority", to_string(event.priority)},
          {"kind", traits_of(event.kind).name},
          {"count", number_unless_zero(event.count)},
          {"local", text_or_null(place_text(event.local))},
          {"remote", text_or_null(place_text(event.remote))},
          {"transport", text_or_null(to_string(event.transport))},
          {"uid", number_or_null(event.user)},
          {"pid", number_unless_zero(event.pid)},
          {"partition", number_or_null(event.partition)},
          {"duration_us", event.duration.count()},
          {"longest_us", event.longest.count()},
          {"text", event.text}};
}

} // namespace rdsd
