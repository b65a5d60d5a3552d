#pragma once

#include "tests/fuzz/harness.hpp"

namespace rdsd::fuzz {

/// Any polls at a board that events are posted to, and any batches at a follower.
bool run_event_feed(script& input);
std::vector<seed> event_feed_seeds();

} // namespace rdsd::fuzz
