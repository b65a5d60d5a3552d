#pragma once

#include "actors/node_context.hpp"
#include "actors/runtime/self.hpp"
#include "transport/protocol/classes/turn_gauge.hpp"

#include <map>

namespace rdsd {

/// The part of a link that gives its connections their turns. A link has one only from the first
/// wish on.
class link_turns {
public:
  link_turns(rt::self<link_actor> self, node_context& node, bool takes_short_fragments)
      : self_(self), node_(node), takes_short_fragments_(takes_short_fragments),
        timer_(self.home(), self.reminder<turn_due>()) {}

  void on(turn_wish& message);
  void on(const turn_over& message);

  /// Somebody wants a turn, and none is out.
  bool is_wanted() const { return !is_out_ && scheduler_.is_wanted(); }
  /// The node has no classes any more, and all connections have noticed.
  bool is_obsolete() const {
    return !is_out_ && scheduler_.is_empty() && node_.settings.classes.is_empty();
  }
  std::size_t turn_bytes() const { return gauge_.bytes(); }
  /// For when a turn `is_wanted` and the transport has room.
  void give();

private:
  rt::self<link_actor> self_;
  node_context& node_;
  bool takes_short_fragments_;
  bool is_out_ = false;
  class_scheduler scheduler_;
  turn_gauge gauge_;
  /// Each stays until its lane says farewell.
  std::map<link_id, connection_actor> connections_;
  rt::timer timer_;
};

} // namespace rdsd
