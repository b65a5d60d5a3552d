#pragma once

#include "api/client/options/option_values.hpp"

/// RDSD_PARTITION and RDSD_MEMBERSHIP. Each returns 0, or fails as a public call does.
namespace rdsd::client {

int set_partition(client_socket& socket, option_value value);
int get_partition(const client_socket& socket, option_buffer out);
int get_membership(const client_socket& socket, option_buffer out);

/// Before a bind: gives a socket that has made no choice that of the environment.
int choose_default_partition(client_socket& socket);

} // namespace rdsd::client
