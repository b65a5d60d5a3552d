#pragma once

#include "actors/messages.hpp"

namespace rdsd {

/// The part of a connection that asks its link for turns. The link forgets the lane when this ends.
class lane_turns {
public:
  lane_turns(link_actor link, link_id lane, connection_actor connection)
      : link_(std::move(link)), lane_(lane), connection_(std::move(connection)),
        farewell_(link_, {lane}) {}

  /// Tells the link, unless that is no news.
  void report(const lane_load& load) {
    if (std::exchange(told_, load) != load)
      rt::tell(link_, turn_wish{lane_, connection_, load});
  }

  /// A turn has come, which has used the wish up.
  void note_turn() { told_.has_new = told_.has_numbered = false; }
  bool is_waiting() const { return told_.wants_turn(); }

private:
  link_actor link_;
  link_id lane_;
  connection_actor connection_;
  rt::envelope<turn_wish> farewell_;
  lane_load told_;
};

} // namespace rdsd
