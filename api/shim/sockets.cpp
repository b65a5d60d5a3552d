// Making sockets, naming them, and their options.
#include "api/base/uncancellable.hpp"
#include "api/control/private_daemon.hpp"
#include "api/shim/marks.hpp"
#include "api/shim/next.hpp"
#include "api/shim/start.hpp"

#include <rdsd/rds.h>

#include <sys/ioctl.h>

#include <cstdarg>

using namespace rdsd;
using namespace rdsd::shim;

namespace {

constexpr int type_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;
constexpr int type_bits = 0xf;

/// 0 if Linux would make such a socket.
int error_of(int type, int protocol) {
  if ((type & ~(type_bits | type_flags)) != 0)
    return EINVAL;
  return (type & type_bits) == SOCK_SEQPACKET && protocol == 0 ? 0 : ESOCKTNOSUPPORT;
}

void say(const std::string& text) {
  dprintf(STDERR_FILENO, "librdsd-preload: %s\n", text.c_str());
}

result<int> open_compatible(int type) {
  const int fd = rds_socket(AF_RDS, type, 0);
  if (const int on = 1;
      fd >= 0 && rds_setsockopt(fd, SOL_RDS, RDSD_COMPATIBLE, &on, sizeof on) == 0)
    return fd;
  const failure why{errno, rds_last_error()};
  if (fd >= 0)
    rds_close(fd);
  return why;
}

int open_socket(int type) try {
  const client::uncancellable to_the_end;
  const auto fd =
      control::open_starting_daemon(daemon_program, [type] { return open_compatible(type); }, say);
  if (fd) {
    mark(*fd);
    return *fd;
  }
  // The program knows nothing of a daemon, so its own message would not help its user.
  static constinit std::atomic<bool> has_complained{false};
  if (fd.error().code != EMFILE && fd.error().code != ENFILE && !has_complained.exchange(true))
    say(fd.error().text);
  return fail_with(fd.error().code);
} catch (const std::bad_alloc&) {
  return fail_with(ENOMEM);
}

template <class Usual>
int refuse_for_rds(int fd, Usual as_usual) {
  return is_marked(fd) && rds_is_socket(fd) != 0 ? fail_with(EOPNOTSUPP) : as_usual();
}

} // namespace

INTERPOSE(int, socket, (int domain, int type, int protocol)) {
  if (domain != AF_RDS)
    return note_new(next::socket(domain, type, protocol), false);
  const int error = error_of(type, protocol);
  return error != 0 ? fail_with(error) : open_socket(type);
}

INTERPOSE(int, socketpair, (int domain, int type, int protocol, int* ends)) {
  if (domain != AF_RDS) {
    const int returned = next::socketpair(domain, type, protocol, ends);
    for (int i = 0; returned == 0 && i < 2; ++i)
      note_new(ends[i], false);
    return returned;
  }
  const int error = error_of(type, protocol);
  return fail_with(error != 0 ? error : EOPNOTSUPP);
}

INTERPOSE(int, bind, (int fd, const sockaddr* name, socklen_t length)) {
  return serve(
      fd, [=] { return rds_bind(fd, name, length); }, [=] { return next::bind(fd, name, length); });
}

INTERPOSE(int, connect, (int fd, const sockaddr* name, socklen_t length)) {
  return serve(
      fd, [=] { return rds_connect(fd, name, length); },
      [=] { return next::connect(fd, name, length); });
}

INTERPOSE(int, getsockname, (int fd, sockaddr* name, socklen_t* length)) {
  return serve(
      fd, [=] { return rds_getsockname(fd, name, length); },
      [=] { return next::getsockname(fd, name, length); });
}

INTERPOSE(int, getpeername, (int fd, sockaddr* name, socklen_t* length)) {
  return serve(
      fd, [=] { return rds_getpeername(fd, name, length); },
      [=] { return next::getpeername(fd, name, length); });
}

INTERPOSE(int, listen, (int fd, int backlog)) {
  return refuse_for_rds(fd, [=] { return next::listen(fd, backlog); });
}

INTERPOSE(int, accept, (int fd, sockaddr* name, socklen_t* length)) {
  return refuse_for_rds(fd, [=] { return note_new(next::accept(fd, name, length), false); });
}

INTERPOSE(int, accept4, (int fd, sockaddr* name, socklen_t* length, int flags)) {
  return refuse_for_rds(fd,
                        [=] { return note_new(next::accept4(fd, name, length, flags), false); });
}

INTERPOSE(int, shutdown, (int fd, int how)) {
  return refuse_for_rds(fd, [=] { return next::shutdown(fd, how); });
}

INTERPOSE(int, getsockopt, (int fd, int level, int option, void* value, socklen_t* length)) {
  const auto as_usual = [=] { return next::getsockopt(fd, level, option, value, length); };
  // A daemon under the shim asks this of its clients' descriptors, and must not wait for itself.
  if (level == SOL_SOCKET && option == SO_COOKIE)
    return as_usual();
  return serve(fd, [=] { return rds_getsockopt(fd, level, option, value, length); }, as_usual);
}

INTERPOSE(int, setsockopt, (int fd, int level, int option, const void* value, socklen_t length)) {
  return serve(
      fd, [=] { return rds_setsockopt(fd, level, option, value, length); },
      [=] { return next::setsockopt(fd, level, option, value, length); });
}

INTERPOSE(int, ioctl, (int fd, unsigned long request, ...)) {
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  const auto as_usual = [=] { return next::ioctl(fd, request, argument); };
  // Children of fork and vfork use these before exec, where the library is best left alone.
  if (request == FIOCLEX || request == FIONCLEX)
    return as_usual();
  return serve(fd, [=] { return rds_ioctl(fd, request, argument); }, as_usual);
}

INTERPOSE(int, epoll_ctl, (int set, int operation, int fd, epoll_event* wanted)) {
  const int returned = next::epoll_ctl(set, operation, fd, wanted);
  if (is_marked(fd) && returned == 0 && operation != EPOLL_CTL_DEL &&
      (wanted->events & EPOLLET) != 0 && (wanted->events & (EPOLLIN | EPOLLRDNORM)) != 0) {
    const int on = 1;
    rds_setsockopt(fd, SOL_RDS, RDSD_EDGE_PER_ARRIVAL, &on, sizeof on);
  }
  return returned;
}
