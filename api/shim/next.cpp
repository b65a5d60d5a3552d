#include "api/shim/next.hpp"

#include "api/client/unshimmed.hpp"
#include "api/shim/marks.hpp"

#include <dlfcn.h>

namespace rdsd::shim::next {

void* look_up(const char* name) {
  const int error = errno;
  void* found = dlsym(RTLD_NEXT, name);
  if (found == nullptr)
    dlerror(); // Or the program would take the complaint for its own.
  errno = error;
  return found;
}

void look_up_all() {
#define FIND_NEXT(type, name, parameters) name.find();
  FOR_EACH_NEXT(FIND_NEXT)
#undef FIND_NEXT
}

namespace {

/// Converts to a plain pointer to a function.
template <auto& Function>
constexpr auto call =
    []<class... Arguments>(Arguments... arguments) { return Function(arguments...); };

/// The library closes a socket's descriptor only when no call uses it, and the mark goes with that.
int close_for_library(int fd) {
  if (is_marked(fd))
    unmark(fd);
  return close(fd);
}

} // namespace

constexpr client::unshimmed_calls for_library{
    close_for_library, call<fcntl>,      call<ioctl>, call<getpeername>, call<getsockname>,
    call<getsockopt>,  call<setsockopt>, call<recv>,  call<recvmsg>,     call<send>};

} // namespace rdsd::shim::next

extern "C" constinit const rdsd::client::unshimmed_calls rdsd_private_unshimmed =
    rdsd::shim::next::for_library;
