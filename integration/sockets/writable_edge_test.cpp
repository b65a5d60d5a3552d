// A sender that comes back while the kernel is still waking it. That moment is too short to hit,
// so this file's ioctl prolongs it.
#include "integration/sockets/socket_pair.hpp"

#include <linux/sockios.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <cstdarg>

namespace {
thread_local bool is_being_woken = false;
thread_local int counts_raised = 0;
} // namespace

// NOLINTNEXTLINE(cert-dcl50-cpp, readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] int ioctl(int fd, unsigned long request, ...) noexcept {
  va_list rest;
  va_start(rest, request);
  auto* argument = va_arg(rest, int*);
  va_end(rest);
  const auto returned = static_cast<int>(syscall(SYS_ioctl, fd, request, argument));
  if (is_being_woken && request == SIOCOUTQ && returned == 0) {
    ++*argument;
    ++counts_raised;
  }
  return returned;
}

namespace rdsd::harness {
namespace {

using writable_edge = socket_pair;

TEST_F(writable_edge, comes_for_a_send_that_fails_while_the_last_is_being_reported) {
  deliver("makes this one destination of two");
  const unique_fd set{checked(::epoll_create1(EPOLL_CLOEXEC), "cannot make an epoll set")};
  epoll_event entry{.events = EPOLLOUT | EPOLLET};
  checked(::epoll_ctl(set.get(), EPOLL_CTL_ADD, sender.fd(), &entry), "cannot watch the socket");
  ASSERT_EQ(::epoll_wait(set.get(), &entry, 1, 0), 1);

  is_being_woken = true;
  fill(dead);
  is_being_woken = false;
  ASSERT_GT(counts_raised, 0);
  sender.cancel(dead);
  EXPECT_EQ(::epoll_wait(set.get(), &entry, 1, patience_ms()), 1);
}

} // namespace
} // namespace rdsd::harness
