#pragma once

#include "actors/node/peer_directory.hpp"
#include "actors/runtime/self.hpp"

namespace rdsd {

/// The part of the node actor that shows kernels' links to their groups, and sees them out before
/// the daemon stops.
class kernel_door {
public:
  kernel_door(rt::self<node_actor> self, node_context& node, peer_directory& peers)
      : self_(self), node_(node), peers_(peers),
        timer_(self.home(), self.reminder<wind_down_check>()) {}

  void on(kernel_link_offered& message);
  void on(const kernel_knock& message);
  void on(const wind_down& message);
  void on(const wind_down_check& message);

private:
  rt::self<node_actor> self_;
  node_context& node_;
  peer_directory& peers_;
  rt::timer timer_;
  std::optional<rt::clock::time_point> stop_at_;
  bool was_quiet_ = false;
};

} // namespace rdsd
