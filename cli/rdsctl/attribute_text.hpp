#pragma once

#include "cli/rdsctl/sections.hpp"

/// The items of the management agent's reply, for people.
namespace rdsd::cli {

/// With `is_bare`, a single value or list is given without its name, as a script wants it.
std::string attributes_text(const json& items, bool is_bare);

/// Those that had counted anything, and how many there were.
std::string cleared_text(const json& items);

} // namespace rdsd::cli
