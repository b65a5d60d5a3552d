#pragma once

#include "tests/fuzz/harness.hpp"
#include "transport/protocol/wire/hello.hpp"

/// The half of the target `handshake` that opens links, as dialer and as acceptor.
namespace rdsd::fuzz {

hello greeting_of(bool dialer);

bool run_opening(script& input);
/// Each goes on from `start`.
std::vector<seed> opening_seeds(const seed& start);

} // namespace rdsd::fuzz
