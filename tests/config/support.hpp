#pragma once

#include "actors/config/arguments.hpp"
#include "actors/config/file.hpp"
#include "api/base/text_lines.hpp"

#include <gmock/gmock.h>

#include <array>

namespace rdsd::config {

using testing::HasSubstr;
using words = std::vector<const char*>;

inline result<arguments> command_line(words flags) {
  flags.insert(flags.begin(), "rdsd");
  return parse_arguments(static_cast<int>(flags.size()), flags.data());
}

/// What /etc/rdsd.conf with this text gives under these flags.
inline result<node_settings> settings_of(std::string_view text, const words& flags = {}) {
  const auto file = parse_file(text, "/etc/rdsd.conf");
  const auto given = command_line(flags);
  if (!file || !given)
    return file ? given.error() : file.error();
  return resolve(std::array{*file, given->flags});
}

/// The same as the printed lines that are no comments, or else the error.
inline std::string outcome_of(std::string_view text, const words& flags = {}) {
  const auto settings = settings_of(text, flags);
  if (!settings)
    return settings.error().text;
  const auto printed = print_file(*settings);
  std::string lines;
  for (std::string_view rest = printed; !rest.empty();)
    if (const auto line = take_line(rest); !line.starts_with('#'))
      lines.append(line) += '\n';
  return lines;
}

} // namespace rdsd::config
