#pragma once

#include "actors/config/layers.hpp"

namespace rdsd::config {

/// rdsd's command line.
struct arguments {
  /// What to print instead of running, for `--help` and `--version`.
  std::string text;
  /// An absolute path, or empty.
  std::string file;
  /// Their values have yet to be parsed.
  layer flags;
  bool checks = false;
  bool prints = false;
};

result<arguments> parse_arguments(int argc, const char* const* argv);

} // namespace rdsd::config
