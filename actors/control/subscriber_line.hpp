#pragma once

#include "actors/control/session.hpp"

namespace rdsd {

/// The actor that takes a connection over from its session, once its client has asked for events.
/// It passes polls to the events actor, and batches back.
void spawn_subscriber_line(node_context& node, unique_fd connection, caller client,
                           rt::envelope<session_change> farewell);

} // namespace rdsd
