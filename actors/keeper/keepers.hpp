#pragma once

#include "actors/keeper/kept_socket.hpp"
#include "actors/runtime/loop.hpp"

#include <list>
#include <set>

namespace rdsd {

/// The daemon's side of its keepers. It sees that each socket is held by one, starts more when they
/// are full, and replaces any that dies.
class keepers {
public:
  /// The caller holds the lock of the control socket at `daemon_path`. Unless they `are_wanted`,
  /// no keeper is looked for or started, and the descriptors are held here alone.
  keepers(rt::loop& home, std::string daemon_path, bool are_wanted);

  /// Takes the journal and the sockets from the keepers of an earlier daemon, if there are any.
  result<> take_over();
  /// A journal that was taken over, or else empty.
  const unique_fd& journal() const { return held_.journal; }
  const auto& sockets() const { return held_.sockets; }

  /// Gives up what was taken over, and begins anew with this journal.
  void start_afresh(unique_fd journal);

  void hold(socket_id id, std::shared_ptr<kept_socket> socket);
  /// The socket has been given its event descriptor, or has closed it.
  void hold_events(socket_id id);
  void drop(socket_id id);
  /// The daemon is about to exit, so what it lets go of from now on stays with the keepers.
  void detach() { is_detached_ = true; }

  std::vector<int> pids() const;

private:
  struct keeper {
    unique_fd connection;
    /// 0 if it is in a pid namespace that ours does not contain.
    int pid = 0;
    std::size_t capacity = 0;
    std::string name;
    std::set<socket_id> sockets;
    std::optional<rt::watch> watch;
    bool has_failed = false;
  };

  keeper& enlist(unique_fd connection, int pid, std::size_t capacity, std::string name);
  /// Returns whether it handed all over.
  result<bool> take_from(control::keeper::found_keeper found);
  result<> start_keeper();
  keeper* keeper_of(socket_id id);
  /// Whether a keeper could be found or started for it.
  bool place(socket_id id);
  /// Leaves each socket one descriptor in place of two, once those are getting scarce.
  void shelve_channels(std::vector<std::shared_ptr<kept_socket>> sockets);
  void check(keeper& told, int error);
  void mend();

  rt::loop& home_;
  std::string daemon_path_;
  bool are_wanted_;
  shelf shelf_;
  holdings held_;
  std::list<keeper> keepers_;
  rt::timer mend_timer_;
  rt::clock::time_point started_at_;
  bool is_detached_ = false;
  bool is_short_ = false;
};

} // namespace rdsd
