#pragma once

#include "api/base/address.hpp"
#include "api/base/unique_fd.hpp"

#include <sys/uio.h>

#include <span>

/// Non-blocking TCP sockets.
namespace rdsd::tcp {

result<unique_fd> listen(const endpoint& where);
/// Whether `listen` would find the address and port free.
bool is_free(const endpoint& where);

/// Begins to connect. The socket turns writable when that has worked or failed.
result<unique_fd> connect(const ip_address& from, const endpoint& to);
/// Sets an accepted or connecting socket's options for use as a link.
void tune(int socket);

/// The local and the remote end, or why the socket is not connected.
result<std::pair<endpoint, endpoint>> ends_of(int socket);

/// These return 0 if nothing can be done now. The stream's end is a failure.
result<std::size_t> read(int socket, std::span<std::byte> buffer);
result<std::size_t> write(int socket, std::span<const iovec> parts);

} // namespace rdsd::tcp
