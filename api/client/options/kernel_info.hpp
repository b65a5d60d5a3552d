#pragma once

#include "api/client/options/option_values.hpp"

namespace rdsd::client {

/// One of the RDS_INFO_* options. As on Linux it returns the size of an element, and with ENOSPC it
/// sets the length to what is needed.
int get_kernel_info(const client_socket& socket, int option, option_buffer out);

} // namespace rdsd::client
