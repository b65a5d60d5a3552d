#pragma once

#include "actors/handles.hpp"
#include "transport/protocol/classes/class_scheduler.hpp"
#include "transport/protocol/delivery/datagram_source.hpp"
#include "transport/protocol/wire/frames.hpp"

/// How connections take turns on a link while the node has classes. Include messages.hpp.
///
///   connection -- turn_wish --> link -- turn_granted --> connection -- transmit --> group --> link
namespace rdsd {

/// Connection -> link, whenever its load changes. The last of a lane has no connection and no load.
struct turn_wish {
  link_id lane{};
  connection_actor connection;
  lane_load load;
};

/// To the link. It travels in the `transmit` of the turn's packet, and so arrives behind that.
struct turn_over {
  std::size_t bytes = 0;
};

/// Link -> connection: make one packet. The link gives no other turn until this one is over.
struct turn_granted {
  link_id lane{};
  std::size_t bytes = 0;
  std::uint64_t may_hold_bytes = 0;
  std::uint64_t may_begin_bytes = 0;
  bool takes_short_fragments = false;
  rt::envelope<turn_over> over;
};

/// Connection -> socket: no datagram of the flow can arrive over this connection any more.
struct flow_drained {
  flow_id flow{};
};

/// Socket -> connection: the flow belongs in another class now, and is offered nothing more.
struct flow_leaving {
  flow_name name;
  rt::envelope<flow_drained> drained;
};

/// To a link: time has passed or the classes have changed, so somebody may be able to go.
struct turn_due {};

} // namespace rdsd
