#pragma once

#include "api/channel/node/send_reader.hpp"

#include <vector>

/// How the node gives a channel's pages back to the system. They read as zeroes afterwards.
namespace rdsd::channel {

/// Gives back all of an area but the `kept` places, which lie in it. Returns how much is left.
std::uint32_t keep_only(area pages, std::vector<extent> kept);

/// The places that living threads have pinned, cut to fit an area.
std::vector<extent> living_pins(pin_table& table);

/// Whether a living thread holds either direction's lock.
bool is_in_a_call(header& state);

/// For a socket that no descriptor is left of: keeps only the datagrams that have no outcome yet,
/// and those that are borrowed.
void strip_closed(const mapping& memory, send_reader& sent);

} // namespace rdsd::channel
