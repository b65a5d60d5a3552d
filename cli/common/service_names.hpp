#pragma once

#include "cli/common/command_line.hpp"

#include <rdsd/socket.hpp>

#include <optional>
#include <string>
#include <string_view>

/// Service names on command lines. All that is wrong with one is thrown as a `usage_error`.
namespace rdsd::cli {

struct name_at_host {
  std::string name;
  std::string host;
};

/// Empty if `argument` has no `@`.
std::optional<name_at_host> split_name_at_host(std::string_view argument);
/// The same from its two parts.
name_at_host checked_name_at_host(std::string_view name, std::string_view host);

/// --name, with --metadata and --take-over. Empty if there is no --name.
std::optional<std::pair<std::string, rds::name_options>> registration_of(const command_line& given);

/// It ends after `patience`, or with 0 never.
rds::service look_up(const rds::socket& socket, const name_at_host& wanted,
                     rds::resolve_options options, std::chrono::milliseconds patience);

} // namespace rdsd::cli
