#pragma once

#include "actors/partitions/standing.hpp"

namespace rdsd {

/// Who made the other end of a Unix socket, as the kernel noted then.
binder identify_peer(int socket);

} // namespace rdsd
