#pragma once

#include "api/client/entry.hpp"

/// What a receive can bring beside a payload, or in place of one.
namespace rdsd::client {

/// Adds the control messages that the socket has asked for. Call it from within a `take`.
void annotate(client_socket& socket, const channel::origin& from, msghdr& message,
              std::size_t control_capacity);

/// Each makes `message` a notification, which has no payload and no name, if one is due.
bool report_cleared_ports(client_socket& socket, msghdr& message);
bool report_completions(client_socket& socket, msghdr& message);

} // namespace rdsd::client
