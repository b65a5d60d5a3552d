#pragma once

#include "actors/keeper/keepers.hpp"
#include "actors/socket/client_line.hpp"

namespace rdsd {

struct new_descriptors {
  std::shared_ptr<client_line> line;
  /// The socket, as its client will know it.
  unique_fd client_end;
};

/// Makes the socket pair behind a client's socket, and has a keeper hold it and `memfd` for as long
/// as the line lives.
result<new_descriptors> make_descriptors(keepers& keeper_pool, unique_fd memfd, socket_id id,
                                         std::string_view daemon_path);

/// The line for a socket that a keeper holds.
std::shared_ptr<client_line> line_for(keepers& keeper_pool, socket_id id);

} // namespace rdsd
