#pragma once

namespace rdsd {

struct node_context;
class service_desk;

/// Starts the actor that keeps the node's events and serves their subscribers, on the first loop,
/// and gives each loop its way there.
void spawn_events(node_context& first);

/// Has the desk pass remote subscribers' questions to that actor.
void serve_events(node_context& first, service_desk& desk);

} // namespace rdsd
