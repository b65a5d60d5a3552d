#pragma once

#include "api/base/result.hpp"

#include <string>
#include <string_view>
#include <vector>

/// The syntax of the configuration file, which knows no setting.
namespace rdsd::config {

inline constexpr std::size_t max_value_bytes = 4096;

struct ini_entry {
  std::size_t line = 0;
  std::string name;
  /// Without its quotes and its comment.
  std::string value;
};

struct ini_section {
  /// Of its heading, and 0 for what comes before any.
  std::size_t line = 0;
  std::string heading;
  std::vector<ini_entry> entries;
};

/// The first section is what comes before any heading. An error begins with `file` and the line.
/// It never quotes that, since the text may be a key file that was named by mistake.
result<std::vector<ini_section>> parse_ini(std::string_view text, std::string_view file);

/// `value` as it must be written to be read back.
std::string ini_value(std::string_view value);

/// With `\xNN` for each byte that is not printable ASCII. So somebody's text cannot command a
/// terminal, and a character that only looks right shows as what it is.
std::string legible(std::string_view text);

} // namespace rdsd::config
