#pragma once

#include "api/base/address.hpp"
#include "api/base/unique_fd.hpp"

#include <sys/uio.h>

#include <chrono>
#include <span>

/// Non-blocking TCP sockets.
namespace rdsd::tcp {

result<unique_fd> listen(const endpoint& where);
/// Whether `listen` would find the address and port free.
bool is_free(const endpoint& where);

/// Begins to connect. The socket turns writable when that has worked or failed.
result<unique_fd> connect(const ip_address& from, const endpoint& to, std::uint8_t dscp = 0);
/// Sets an accepted or connecting socket's options for use as a link.
void tune(int socket);
/// Gives all its further packets this mark.
void mark(int socket, std::uint8_t dscp);
/// It is writable only while less than half of this waits to be sent. 0 is the system's default.
void limit_unsent(int socket, std::size_t bytes);
/// What has been written, and has not been sent even once.
std::size_t unsent(int socket);
/// Fails the connection once the peer's TCP has answered nothing for this long.
void give_up_after(int socket, std::chrono::milliseconds silence);
/// The peer reads the end of the stream. What it sends still arrives.
void end_output(int socket);
/// From now on TCP takes and acknowledges nothing more: no data, and at a listener no connection.
/// So what can be read or accepted now is all that a close could lose.
void drop_arrivals(int socket);

/// The local and the remote end, or why the socket has never been connected. One that the peer has
/// reset may still hold bytes, which a kernel will not send again.
result<std::pair<endpoint, endpoint>> ends_of(int socket);

/// These return 0 if nothing can be done now. The stream's end is a failure.
result<std::size_t> read(int socket, std::span<std::byte> buffer);
result<std::size_t> write(int socket, std::span<const iovec> parts);

} // namespace rdsd::tcp
