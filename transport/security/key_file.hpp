#pragma once

#include "api/base/result.hpp"

#include <array>
#include <vector>

namespace rdsd {

/// A secret that the nodes of a cluster share.
using cluster_key = std::array<unsigned char, 32>;

inline constexpr std::size_t max_key_file_bytes = 64U << 10;

/// Each key is 64 hex digits on a line of its own, and `#` begins a comment. A key that is given
/// twice counts once. No error quotes the text.
result<std::vector<cluster_key>> parse_keys(std::string_view text);

/// Refuses a file that a user other than this process's and root could read or change. A file of
/// root's may also be readable by the process's primary group, unless the process is root.
result<std::vector<cluster_key>> read_key_file(const std::string& path);

} // namespace rdsd
