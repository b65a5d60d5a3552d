#pragma once

#include "tests/fuzz/harness.hpp"

/// The half of the target `stored` that reads what people and other programs write.
namespace rdsd::fuzz {

bool run_text(script& input);
/// Each goes on from `start`.
std::vector<seed> text_seeds(const seed& start);

} // namespace rdsd::fuzz
