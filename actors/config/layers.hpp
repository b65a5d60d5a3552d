#pragma once

#include "actors/config/table.hpp"

#include <filesystem>
#include <optional>

namespace rdsd::config {

/// One value that somebody has given a setting.
struct assignment {
  const setting* what = nullptr;
  /// Empty to have the default, whatever a lower layer says.
  std::optional<std::string> value;
  /// How an error names it: `--threads`, or `/etc/rdsd.conf:7: threads`.
  std::string origin;
};

/// What one source says: the file, or the flags.
using layer = std::vector<assignment>;

/// Adds a value to `into`. A relative path is taken from `folder`.
result<> assign(layer& into, const setting& what, std::string_view value, std::string origin,
                const std::filesystem::path& folder);

/// Each setting has all its values from the last layer that names it. Fails with EINVAL for a wrong
/// value in any layer, and for settings that contradict each other.
result<node_settings> resolve(std::span<const layer> layers);

/// In the order of the table.
std::vector<std::string_view> names_in(const layer& given);

/// The names of the settings that both have.
std::vector<std::string_view> overridden(const layer& lower, const layer& upper);

} // namespace rdsd::config
