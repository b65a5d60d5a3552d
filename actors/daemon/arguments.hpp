#pragma once

#include "actors/runtime/log.hpp"
#include "actors/settings.hpp"

#include <optional>

namespace rdsd {

struct daemon_arguments {
  /// What to print instead of running, for `--help` and `--version`.
  std::string text;
  /// The socket path is empty if none was given.
  node_settings settings;
  std::optional<log::level> log_level;
};

result<daemon_arguments> parse_arguments(int argc, const char* const* argv);

} // namespace rdsd
