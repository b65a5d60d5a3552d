#pragma once

#include "actors/config/table.hpp"

/// The settings of traffic classes. docs/classes.md has their syntax.
namespace rdsd::config {

codec class_list();
codec class_buffer();
codec class_priority_share();

} // namespace rdsd::config
