// Calls that copy a descriptor or end one. The marks follow them.
#include "api/shim/marks.hpp"
#include "api/shim/next.hpp"

#include <rdsd/rds.h>

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdarg>

using namespace rdsd::shim;

namespace {

template <class Replace>
int copy_onto(int from, int to, Replace replace) {
  if (from == to)
    return replace();
  if (is_marked(to) && !borrows_memory())
    rds_forget(to); // It keeps its mark until it has really been replaced.
  return note_new(replace(), is_marked(from));
}

template <class Usual>
int control(Usual& usual, int fd, int command, va_list rest) {
  const int returned = usual(fd, command, va_arg(rest, void*));
  return command == F_DUPFD || command == F_DUPFD_CLOEXEC ? note_new(returned, is_marked(fd))
                                                          : returned;
}

void give_up_range(unsigned first, unsigned last) {
  for (int fd = 0; (fd = first_marked(first, last)) >= 0; first = static_cast<unsigned>(fd) + 1)
    give_up(fd);
}

/// The C library closes a stream's descriptor by a call that cannot be interposed.
void give_up_stream(FILE* stream) {
  const int error = errno;
  if (const int fd = stream != nullptr ? fileno_unlocked(stream) : -1; is_marked(fd))
    give_up(fd);
  errno = error;
}

} // namespace

INTERPOSE(int, dup, (int fd)) {
  return note_new(next::dup(fd), is_marked(fd));
}

INTERPOSE(int, dup2, (int from, int to)) {
  return copy_onto(from, to, [=] { return next::dup2(from, to); });
}

INTERPOSE(int, dup3, (int from, int to, int flags)) {
  return copy_onto(from, to, [=] { return next::dup3(from, to, flags); });
}

INTERPOSE(int, fcntl, (int fd, int command, ...)) {
  va_list rest;
  va_start(rest, command);
  const int returned = control(next::fcntl, fd, command, rest);
  va_end(rest);
  return returned;
}

INTERPOSE(int, fcntl64, (int fd, int command, ...)) {
  va_list rest;
  va_start(rest, command);
  const int returned = control(next::fcntl64, fd, command, rest);
  va_end(rest);
  return returned;
}

INTERPOSE(int, pidfd_getfd, (int process, int its_fd, unsigned flags)) {
  // Older C libraries lack this one, so there may be no next.
  const int fd = static_cast<int>(syscall(SYS_pidfd_getfd, process, its_fd, flags));
  return note_new(fd, fd >= 0 && rds_is_socket(fd) != 0);
}

INTERPOSE(int, close, (int fd)) {
  return serve(
      is_marked(fd) && !borrows_memory() ? fd : -1, [=] { return rds_close(fd); },
      [=] { return next::close(fd); });
}

INTERPOSE(int, close_range, (unsigned first, unsigned last, int flags)) {
  // A kernel or a filter may refuse the call, and then the sockets must keep their marks.
  const bool closes = (static_cast<unsigned>(flags) & ~CLOSE_RANGE_UNSHARE) == 0;
  if (closes && first_marked(first, last) >= 0 && next::close_range(UINT_MAX, UINT_MAX, 0) == 0)
    give_up_range(first, last);
  return next::close_range(first, last, flags);
}

INTERPOSE(void, closefrom, (int first)) {
  give_up_range(static_cast<unsigned>(std::max(first, 0)), UINT_MAX);
  next::closefrom(first);
}

INTERPOSE(int, fclose, (FILE * stream)) {
  give_up_stream(stream);
  return next::fclose(stream);
}

INTERPOSE(FILE*, freopen, (const char* path, const char* mode, FILE* stream)) {
  give_up_stream(stream);
  return next::freopen(path, mode, stream);
}

INTERPOSE(FILE*, freopen64, (const char* path, const char* mode, FILE* stream)) {
  give_up_stream(stream);
  return next::freopen64(path, mode, stream);
}
