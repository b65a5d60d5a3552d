#pragma once

#include "integration/harness/client.hpp"
#include "integration/soak/plan.hpp"

#include <span>

namespace rdsd::soak {

/// What a daemon holds at one moment, in KiB.
struct footprint {
  /// With the pages of channels and journal that it has touched.
  double resident = 0;
  double page_tables = 0;
};

/// What one step cost a hub.
struct step_cost {
  footprint growth;
  /// The daemon's.
  seconds cpu{};
};

/// A daemon that is given many peers and sockets, and one more peer to be busy with.
class hub {
public:
  /// It has only that partner so far. `flags` are for both daemons.
  explicit hub(const std::vector<std::string>& flags);

  const harness::node& node() const { return node_; }
  const harness::node& partner() const { return partner_; }

  /// Exchanges a small and a large datagram with each, both ways.
  step_cost meet(std::span<const harness::node* const> peers);
  /// Has another process open and bind them.
  step_cost open_sockets(std::size_t count);
  /// Has each of them ping the partner once, and read the answer.
  step_cost use_sockets();
  /// Kills that process, and waits until the daemon has let go of them.
  step_cost close_sockets();

  footprint holdings() const;
  /// Without the program's own pages, which they share with the daemon. It takes a status call.
  double keepers_kib() const;
  seconds time_status() const;

  struct restart_times {
    /// From the start of the new daemon until a waiting datagram has reached the partner.
    seconds first_datagram{};
    /// Until every peer has acknowledged one.
    seconds all_peers{};
    /// The new daemon's, by then.
    seconds cpu{};
  };
  restart_times restart();

  /// Throws unless the status shows each peer as a node of its own with a link, and each socket.
  void check_crowd() const;

private:
  step_cost cost_of(const std::function<void()>& step) const;
  void await_holder(std::string_view word) const;

  harness::node node_;
  harness::node partner_;
  harness::client caller_{node_};
  harness::client callee_{partner_};
  std::vector<endpoint> peers_;
  std::size_t sockets_ = 0;
  std::size_t descriptors_without_sockets_ = 0;
  std::unique_ptr<harness::child_process> holder_;
};

} // namespace rdsd::soak
