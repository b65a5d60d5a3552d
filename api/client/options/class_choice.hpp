#pragma once

#include "api/client/options/option_values.hpp"

/// The option RDSD_CLASS. Each returns 0, or -1 with errno.
namespace rdsd::client {

int set_class(client_socket& socket, option_value value);
int get_class(const client_socket& socket, option_buffer out);
/// Gives a new socket the class that the environment variable names, if it names one.
int take_class_from_environment(int fd);

} // namespace rdsd::client
