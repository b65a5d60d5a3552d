// The linker's --wrap sends all of the library's calls of these functions here.
#include "api/client/unshimmed.hpp"

#include <cstdarg>
#include <cstdlib>

namespace {

const rdsd::client::unshimmed_calls* const shim = &rdsd_private_unshimmed;

} // namespace

#define WRAP(type, name, parameters, arguments)                                                    \
  type __real_##name parameters;                                                                   \
  type __wrap_##name parameters {                                                                  \
    return shim != nullptr ? shim->name arguments : __real_##name arguments;                       \
  }

// Each takes one word more, or ignores it.
#define WRAP_VARIADIC(name, member, command_type)                                                  \
  int __real_##name(int fd, command_type command, ...);                                            \
  int __wrap_##name(int fd, command_type command, ...) {                                           \
    va_list rest;                                                                                  \
    va_start(rest, command);                                                                       \
    void* argument = va_arg(rest, void*);                                                          \
    va_end(rest);                                                                                  \
    return shim != nullptr ? shim->member(fd, command, argument)                                   \
                           : __real_##name(fd, command, argument);                                 \
  }

extern "C" {

WRAP(int, close, (int fd), (fd))
WRAP(int, getpeername, (int fd, sockaddr* name, socklen_t* length), (fd, name, length))
WRAP(int, getsockname, (int fd, sockaddr* name, socklen_t* length), (fd, name, length))
WRAP(int, getsockopt, (int fd, int level, int option, void* value, socklen_t* length),
     (fd, level, option, value, length))
WRAP(int, setsockopt, (int fd, int level, int option, const void* value, socklen_t length),
     (fd, level, option, value, length))
WRAP(ssize_t, recv, (int fd, void* buffer, size_t size, int flags), (fd, buffer, size, flags))
WRAP(ssize_t, recvmsg, (int fd, msghdr* message, int flags), (fd, message, flags))
WRAP(ssize_t, send, (int fd, const void* data, size_t size, int flags), (fd, data, size, flags))
WRAP_VARIADIC(fcntl, fcntl, int)
WRAP_VARIADIC(fcntl64, fcntl, int)
WRAP_VARIADIC(ioctl, ioctl, unsigned long)

ssize_t __wrap___recv_chk(int fd, void* buffer, size_t size, size_t capacity, int flags) {
  if (size > capacity)
    std::abort();
  return __wrap_recv(fd, buffer, size, flags);
}
}
