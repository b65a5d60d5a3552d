#pragma once

#include "api/base/datagram.hpp"
#include "api/base/node_event.hpp"

#include <memory>
#include <vector>

/// How the rest of a node has to do with its events. Each call takes the context of the loop that
/// it is made on.
namespace rdsd {

struct node_context;
struct link_path;
struct rail;
struct events_status;

/// Hands an event to the events actor. A flood is merged here, and costs a look-up for each call.
/// Every user may read the text of a public kind, and no text may hold a key.
///
/// The last argument and the result are those of `event_funnel::add`.
bool raise_event(node_context& node, node_event event, bool must_name = false) noexcept;

/// An event about a socket, with its port, user and process.
node_event event_about(const node_context& node, node_event_kind kind, socket_id socket);

/// These raise an event that is about a peer's address, a link, a socket, or each rail that
/// differs.
void raise_peer_event(node_context& node, node_event_kind kind, const ip_address& peer,
                      std::string text = {});
void raise_link_event(node_context& node, node_event_kind kind, const link_path& path,
                      std::string text);

void raise_socket_dropped(node_context& node, socket_id socket, std::string why);
void raise_rail_events(node_context& node, const std::vector<rail>& before,
                       const std::vector<rail>& after);

void raise_descriptors_low(node_context& node);

/// `memory_reserve::is_whole`, which raises `memory_low` if it is not.
bool check_memory_reserve(node_context& node);

// These three are for the first loop.

/// What `only_user` may know, or without one an operator.
std::shared_ptr<const events_status> describe_events(const node_context& first,
                                                     std::optional<std::uint32_t> only_user);
/// Of the kind with this name, or with an empty name of all.
void clear_first_errors(node_context& first, std::string_view kind);
void clear_congestion_log(node_context& first);

} // namespace rdsd
