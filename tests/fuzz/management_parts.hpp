#pragma once

#include "tests/fuzz/harness.hpp"

/// The parts of the target `services` that are the management agent's.
namespace rdsd::fuzz {

bool run_management_gate(script& input);
std::vector<seed> management_gate_seeds();

bool run_management_request(script& input);
std::vector<seed> management_request_seeds();

} // namespace rdsd::fuzz
