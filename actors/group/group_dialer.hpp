#pragma once

#include "actors/node_context.hpp"
#include "actors/runtime/self.hpp"
#include "transport/protocol/links/dial_schedule.hpp"
#include "transport/protocol/links/link_set.hpp"

namespace rdsd {

/// The part of a link group that dials: any path while a connection needs a link and there is none,
/// and all planned paths once there is one.
class group_dialer {
public:
  group_dialer(rt::self<link_group_actor> self, node_context& node, link_set& links,
               const path_plan& plan)
      : self_(self), node_(node), links_(links), plan_(plan) {}

  /// These two dial what is due. `needy` are the addresses of the connections that need a link.
  void find_first_link(const std::vector<address_pair>& needy);
  void complete_group(bool leads, const std::set<link_path>& marked);
  /// Returns whether it was a failure.
  bool on(const dial_ended& message);

  dial_schedule& schedule() { return schedule_; }

private:
  void dial_due(const std::vector<dial_schedule::wish>& wishes, bool is_standby);
  void notice_cleared_obstacles();

  rt::self<link_group_actor> self_;
  node_context& node_;
  link_set& links_;
  const path_plan& plan_;
  dial_schedule schedule_;
  std::set<link_path> obstructed_;
  /// A dial has failed since there last was a link.
  bool is_searching_ = false;
  bool had_link_ = false;
  link_time search_until_;
};

} // namespace rdsd
