#pragma once

#include "api/client/entry.hpp"

/// Addresses on a compatible socket. Whatever fails here has set the error.
namespace rdsd::client::compatible {

/// What Linux asks of any socket address, before the protocol sees it.
int check_name(const void* name, socklen_t length);

/// What `bind` asks beyond a native socket's rules.
int check_bind(const sockaddr* name, socklen_t length);
/// Reports the node's refusal of a bind as Linux would.
int fail_bind(client_socket& socket, failure why);

/// RDS_CANCEL_SENT_TO.
int cancel(client_socket& socket, const void* name, socklen_t length);

} // namespace rdsd::client::compatible
