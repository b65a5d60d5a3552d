#pragma once

#include "tests/fuzz/harness.hpp"
#include "transport/protocol/wire/frame_reader.hpp"

namespace rdsd::fuzz {

/// Gives `frames` to the two windows of one connection, as its actor does. In between, its sockets
/// send, cancel and answer as `local` decides. Returns whether the windows took every frame.
bool feed_windows(std::vector<tagged_frame> frames, choices& local);

} // namespace rdsd::fuzz
