#pragma once

#include "api/client/options/option_values.hpp"

/// The options in which a compatible socket differs from a native one.
namespace rdsd::client::compatible {

/// RDSD_COMPATIBLE.
int set_mode(client_socket& socket, bool wanted);

/// For SOL_SOCKET. Each is empty for an option that a native socket treats alike.
std::optional<int> set_socket_option(client_socket& socket, int option, option_value value);
std::optional<int> get_socket_option(const client_socket& socket, int option, option_buffer out);

/// After a call that may have filled or emptied the send buffer: on Linux, POLLOUT has followed by
/// the time that it returns.
void settle_writability(client_socket& socket);

} // namespace rdsd::client::compatible
