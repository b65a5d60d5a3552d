#pragma once

#include "actors/control/session.hpp"

namespace rdsd {

/// Finds out whose each connection to the control socket is, and gives it a session or the reason
/// why not. It outlives its sessions.
class client_door {
public:
  client_door(node_context& node, keepers& keeper_pool)
      : node_(node), keepers_(keeper_pool), users_(node.settings.limits) {}

  /// For one that came in at the socket.
  void admit(unique_fd connection);
  /// For one that the daemon has no descriptor to spare for.
  void turn_away(const unique_fd& connection);
  /// For one from the program that the node is embedded in. Any thread may call it.
  void admit_own(unique_fd connection);
  void follow_settings() { users_.set_limits(node_.settings.limits); }

  /// What each user holds of the control socket.
  user_ledger& users() { return users_; }

private:
  caller identify(const unique_fd& connection);
  void refuse(const unique_fd& connection, const failure& why) const;

  node_context& node_;
  keepers& keepers_;
  user_ledger users_;
};

} // namespace rdsd
