#pragma once

#include "actors/config/layers.hpp"

/// The configuration file, as docs/configuration.md describes it.
namespace rdsd::config {

inline constexpr std::size_t max_file_bytes = 1U << 20;

/// `path` is absolute. It names the file in errors, and relative paths are taken from its folder.
result<layer> parse_file(std::string_view text, const std::filesystem::path& path);
result<layer> read_file(const std::filesystem::path& path);

/// A file that gives these settings. Those that have their default are comments.
std::string print_file(const node_settings& settings);

} // namespace rdsd::config
