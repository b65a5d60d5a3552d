#pragma once

#include <nlohmann/json.hpp>

/// The daemon's status, and parts of it as tables.
namespace rdsd::cli {

using json = nlohmann::ordered_json;

struct column {
  const char* heading;
  const char* key;
};

/// From the daemon. Throws if none answers.
json fetch_status();
bool goes_to_kernel(const json& link);

std::string scalar_text(const json& value);
/// Empty if a daemon of another release lacks the field.
std::string cell(const json& object, const char* key);
/// It starts with a blank line.
std::string list_section(std::string_view title, const json& entries,
                         const std::vector<column>& columns);
/// Rails, peers and links.
std::string link_sections(const json& status);

} // namespace rdsd::cli
