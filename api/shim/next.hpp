#pragma once

#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/uio.h>

#include <atomic>
#include <cstdio>

/// Defines what programs get when they call the C library's `name`. Its own name here differs, so
/// that the system's declarations, macros and inline versions do not matter.
#define INTERPOSE(type, name, parameters)                                                          \
  extern "C" [[gnu::visibility("default")]] type shim_##name parameters __asm__(#name);            \
  type shim_##name parameters

/// Every function that the shim stands in front of.
#define FOR_EACH_NEXT(X)                                                                           \
  X(int, socket, (int, int, int))                                                                  \
  X(int, socketpair, (int, int, int, int*))                                                        \
  X(int, bind, (int, const sockaddr*, socklen_t))                                                  \
  X(int, connect, (int, const sockaddr*, socklen_t))                                               \
  X(int, listen, (int, int))                                                                       \
  X(int, accept, (int, sockaddr*, socklen_t*))                                                     \
  X(int, accept4, (int, sockaddr*, socklen_t*, int))                                               \
  X(int, shutdown, (int, int))                                                                     \
  X(int, getsockname, (int, sockaddr*, socklen_t*))                                                \
  X(int, getpeername, (int, sockaddr*, socklen_t*))                                                \
  X(int, getsockopt, (int, int, int, void*, socklen_t*))                                           \
  X(int, setsockopt, (int, int, int, const void*, socklen_t))                                      \
  X(int, ioctl, (int, unsigned long, ...))                                                         \
  X(int, epoll_ctl, (int, int, int, epoll_event*))                                                 \
  X(ssize_t, send, (int, const void*, size_t, int))                                                \
  X(ssize_t, sendto, (int, const void*, size_t, int, const sockaddr*, socklen_t))                  \
  X(ssize_t, sendmsg, (int, const msghdr*, int))                                                   \
  X(int, sendmmsg, (int, mmsghdr*, unsigned, int))                                                 \
  X(ssize_t, recv, (int, void*, size_t, int))                                                      \
  X(ssize_t, recvfrom, (int, void*, size_t, int, sockaddr*, socklen_t*))                           \
  X(ssize_t, recvmsg, (int, msghdr*, int))                                                         \
  X(int, recvmmsg, (int, mmsghdr*, unsigned, int, timespec*))                                      \
  X(ssize_t, read, (int, void*, size_t))                                                           \
  X(ssize_t, readv, (int, const iovec*, int))                                                      \
  X(ssize_t, preadv2, (int, const iovec*, int, off_t, int))                                        \
  X(ssize_t, preadv64v2, (int, const iovec*, int, off64_t, int))                                   \
  X(ssize_t, write, (int, const void*, size_t))                                                    \
  X(ssize_t, writev, (int, const iovec*, int))                                                     \
  X(ssize_t, pwritev2, (int, const iovec*, int, off_t, int))                                       \
  X(ssize_t, pwritev64v2, (int, const iovec*, int, off64_t, int))                                  \
  X(ssize_t, __read_chk, (int, void*, size_t, size_t))                                             \
  X(ssize_t, __recv_chk, (int, void*, size_t, size_t, int))                                        \
  X(ssize_t, __recvfrom_chk, (int, void*, size_t, size_t, int, sockaddr*, socklen_t*))             \
  X(ssize_t, splice, (int, off64_t*, int, off64_t*, size_t, unsigned))                             \
  X(ssize_t, sendfile, (int, int, off_t*, size_t))                                                 \
  X(ssize_t, sendfile64, (int, int, off64_t*, size_t))                                             \
  X(int, dup, (int))                                                                               \
  X(int, dup2, (int, int))                                                                         \
  X(int, dup3, (int, int, int))                                                                    \
  X(int, fcntl, (int, int, ...))                                                                   \
  X(int, fcntl64, (int, int, ...))                                                                 \
  X(int, close, (int))                                                                             \
  X(int, close_range, (unsigned, unsigned, int))                                                   \
  X(void, closefrom, (int))                                                                        \
  X(int, fclose, (FILE*))                                                                          \
  X(FILE*, freopen, (const char*, const char*, FILE*))                                             \
  X(FILE*, freopen64, (const char*, const char*, FILE*))

/// The functions that a program would have reached without the shim: the C library's, or those of
/// another preloaded library.
namespace rdsd::shim::next {

/// Null if there is none.
void* look_up(const char* name);
/// Called at start-up, since looking one up is not safe in a signal handler.
void look_up_all();

template <class Signature>
class function {
public:
  constexpr explicit function(const char* name) : name_(name) {}

  template <class... Arguments>
  [[gnu::always_inline]] auto operator()(Arguments... arguments) {
    auto* known = address_.load(std::memory_order_relaxed);
    // Another library's constructor may call before the shim's has run.
    if (known == nullptr) [[unlikely]]
      known = find();
    return known(arguments...);
  }

  [[gnu::cold, gnu::noinline]] Signature* find() {
    return address_ = reinterpret_cast<Signature*>(look_up(name_));
  }

private:
  const char* name_;
  std::atomic<Signature*> address_{nullptr};
};

#define DEFINE_NEXT(type, name, parameters) inline constinit function<type parameters> name{#name};
FOR_EACH_NEXT(DEFINE_NEXT)
#undef DEFINE_NEXT

} // namespace rdsd::shim::next
