#pragma once

#include "api/base/address.hpp"

#include <vector>

namespace rdsd::fuzz {

/// What a peer says on a link that it has dialed, in turns: as a node with and without link groups,
/// and as a kernel. It sends to port 4001, and settles a datagram that was waiting for it.
std::vector<std::vector<std::string>> peer_conversations(const ip_address& from,
                                                         const ip_address& to);

} // namespace rdsd::fuzz
