#pragma once

#include "actors/settings.hpp"
#include "api/base/result.hpp"

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// Every setting, once. Flags, help, the file, printing and reloading all follow from this table.
namespace rdsd::config {

enum class shape : std::uint8_t {
  single,
  /// A single value, which is made absolute before it is parsed.
  path,
  /// It may be given any number of times.
  list,
  /// Its flag takes no value, and stands for `true`.
  toggle,
};

using value_list = std::vector<std::string>;

/// How a setting's text becomes a part of `node_settings`, and back.
struct codec {
  shape form = shape::single;
  /// Takes one value. An error has only the cause, since the caller knows where that came from.
  std::function<result<>(std::string_view, node_settings&)> parse;
  /// What `parse` would make the same of, and nothing if it is unset. Two settings are equal if
  /// they print alike.
  std::function<value_list(const node_settings&)> print;
};

enum class changes : std::uint8_t { at_restart, live };

struct setting {
  std::string_view name;
  /// What stands for the value in the help. Empty for a toggle.
  std::string_view placeholder;
  changes when = changes::at_restart;
  codec value;
  std::string_view help;
};

/// In the order of the help.
std::span<const setting> all_settings();

/// Whatever the letter case, and with `_` for `-`. An error suggests a name that is close.
result<const setting*> find_setting(std::string_view name);

} // namespace rdsd::config
