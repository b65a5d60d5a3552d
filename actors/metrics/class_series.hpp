#pragma once

#include "actors/metrics/text_format.hpp"
#include "actors/status.hpp"

#include <vector>

namespace rdsd::metrics {

/// The `class_` series. A node without classes has none.
void write_classes(text_writer& out, const std::vector<class_status>& classes);

} // namespace rdsd::metrics
