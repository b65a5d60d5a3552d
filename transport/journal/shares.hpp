#pragma once

#include "transport/journal/image.hpp"
#include "transport/protocol/placement.hpp"

/// Each loop keeps a log of its own. All of them know which sockets and connections there are; the
/// rest is only in the log of the loop where it happened.
namespace rdsd::journal {

/// What the logs amount to together. The first says what exists. Any of them may lack its last
/// records, as long as no other has one that followed from those.
image merge(std::vector<image> logs);

/// What the logs of `loops` loops begin with.
std::vector<image> share_out(const image& whole, std::size_t loops, placement& places);

} // namespace rdsd::journal
