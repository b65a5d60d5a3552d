#pragma once

#include "actors/runtime/log.hpp"
#include "actors/settings.hpp"

namespace rdsd {

struct daemon_arguments {
  /// What to print instead of running, for `--help` and `--version`.
  std::string text;
  /// The socket path is empty if none was given.
  node_settings settings;
  log::level log_level = log::level::info;
};

result<daemon_arguments> parse_arguments(int argc, const char* const* argv);

} // namespace rdsd
