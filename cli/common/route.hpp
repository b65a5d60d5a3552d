#pragma once

#include "api/base/result.hpp"

#include <rdsd/socket.hpp>

#include <string>
#include <vector>

namespace rdsd::cli {

class command_line;

/// Follows `--partition`, if it is given. Call it before binding.
void choose_partition(rds::socket& socket, const command_line& given);

/// Binds to the first of `candidates` that the node has.
void bind_to_any(rds::socket& socket, const std::vector<rds::endpoint>& candidates);

/// Binds to one of `sources`, or without any to the node's best address, and connects to the first
/// of `destinations` that can be reached from there. Returns that destination.
rds::endpoint bind_and_connect(rds::socket& socket, const std::vector<rds::endpoint>& sources,
                               const std::vector<rds::endpoint>& destinations);

/// A few words on why `destination` does not acknowledge what `socket` sent.
std::string why_silent(const rds::socket& socket, const rds::endpoint& destination);
/// The same, from the text of a status that was fetched since.
std::string why_silent(const result<std::string>& text, const rds::socket& socket,
                       const rds::endpoint& destination);

} // namespace rdsd::cli
