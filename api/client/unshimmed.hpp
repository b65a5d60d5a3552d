#pragma once

#include <rdsd/rds.h>

namespace rdsd::client {

/// The C library's calls as they are without the preload shim, which would otherwise hand the
/// library's own use of a socket's descriptor back to it. Unlike a flag that says "inside the
/// library", this lets a signal handler use a socket while its thread waits in a call.
struct unshimmed_calls {
  int (*close)(int fd);
  int (*fcntl)(int fd, int command, void* argument);
  int (*ioctl)(int fd, unsigned long request, void* argument);
  int (*getpeername)(int fd, sockaddr* name, socklen_t* length);
  int (*getsockname)(int fd, sockaddr* name, socklen_t* length);
  int (*getsockopt)(int fd, int level, int option, void* value, socklen_t* length);
  int (*setsockopt)(int fd, int level, int option, const void* value, socklen_t length);
  ssize_t (*recv)(int fd, void* buffer, size_t size, int flags);
  ssize_t (*recvmsg)(int fd, msghdr* message, int flags);
  ssize_t (*send)(int fd, const void* data, size_t size, int flags);
};

} // namespace rdsd::client

/// The shim defines this. Without the shim its address is null.
extern "C" [[gnu::weak]] RDSD_API const rdsd::client::unshimmed_calls rdsd_private_unshimmed;
