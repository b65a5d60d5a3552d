#pragma once

#include "cli/rds-recv/sink.hpp"

#include <rdsd/socket.hpp>

namespace rdsd::cli {

/// Moves datagrams from `socket` to `out` until that is complete or a stop signal is caught. Throws
/// if none comes for `patience`, unless that is 0. However it ends, `out` is flushed.
void receive_into(sink& out, rds::socket& socket, std::chrono::milliseconds patience);

} // namespace rdsd::cli
