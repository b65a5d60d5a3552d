#pragma once

#include "tests/fuzz/harness.hpp"

namespace rdsd::fuzz {

/// Registrations, queries and answers, and the registry that they are fed on to.
bool run_names(script& input);
std::vector<seed> name_seeds();

} // namespace rdsd::fuzz
