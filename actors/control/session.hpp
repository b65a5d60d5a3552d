#pragma once

#include "actors/keeper/keepers.hpp"
#include "actors/node_context.hpp"

namespace rdsd {

/// Who has connected, as the kernel vouches.
struct caller {
  int pid = 0;
  /// Root, or the daemon's own user.
  bool is_operator = false;
  /// The connection, on its user's account.
  user_claim seat;
};

/// The actor that serves one connection to the control socket. `users` is the ledger of its seat.
void spawn_session(node_context& node, keepers& keeper_pool, user_ledger& users,
                   unique_fd connection, caller client);

} // namespace rdsd
