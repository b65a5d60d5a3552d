#pragma once

#include "api/client/options/option_values.hpp"

/// The options that Linux's RDS has, on either kind of socket.
namespace rdsd::client {

/// SO_RDS_TRANSPORT.
int transport_of(const client_socket& socket);

/// Each is empty for an option that is not among them.
std::optional<int> set_linux_option(client_socket& socket, int level, int option,
                                    option_value value);
std::optional<int> get_linux_option(client_socket& socket, int level, int option,
                                    option_buffer out);

} // namespace rdsd::client
