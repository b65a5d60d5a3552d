#pragma once

#include "actors/node_context.hpp"

namespace rdsd {

/// The actor that decides when a connection's ack travels alone. `ended` is sent when it ends.
ack_actor spawn_ack_machine(rt::loop& home, node_context& node,
                            rt::envelope<ack_machine_ended> ended);

} // namespace rdsd
