// Takes the place of the C library's calls that wait for descriptors, so that on a cluster's
// threads they wait on its clock. For any other thread they are the C library's.
#undef _FORTIFY_SOURCE // It would define them inline.

#include "testing/polling.hpp"

#include "api/client/embedding.hpp"
#include "testing/scheduler.hpp"

#include <dlfcn.h>
#include <poll.h>
#include <sys/epoll.h>

using rdsd::sim::scheduler;

namespace {

thread_local bool poll_was_called = false;

template <class Function>
Function* next_definition(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

/// Without a limit it has no end. `look` is the call with no time to wait.
template <class Look>
int wait_virtually(scheduler& threads, std::optional<std::chrono::nanoseconds> limit, Look look) {
  int found = 0;
  int error = errno;
  const auto has_found = [&] {
    found = look();
    error = found < 0 ? errno : error;
    return found != 0;
  };
  const int ending =
      threads.wait(has_found, limit ? threads.now() + *limit : scheduler::time_point::max());
  if (ending != 0 && ending != ETIMEDOUT)
    return rdsd_private_fail(ending, "in this simulated cluster the call would wait for ever");
  errno = error;
  return found;
}

/// `call` takes a timeout in milliseconds.
template <class Call>
int wait_milliseconds(int timeout, Call call) {
  auto* threads = timeout == 0 ? nullptr : scheduler::of_this_thread();
  if (threads == nullptr)
    return call(timeout);
  return wait_virtually(
      *threads, timeout < 0 ? std::nullopt : std::optional{std::chrono::milliseconds{timeout}},
      [&call] { return call(0); });
}

bool is_valid_wait(const timespec& span) {
  return span.tv_sec >= 0 && span.tv_nsec >= 0 && span.tv_nsec < 1'000'000'000 &&
         (span.tv_sec != 0 || span.tv_nsec != 0);
}

} // namespace

// By trying, since a sanitizer's definition comes first and then calls ours.
bool rdsd::sim::has_replaced_polling() {
  poll_was_called = false;
  reinterpret_cast<int (*)(pollfd*, nfds_t, int)>(dlsym(RTLD_DEFAULT, "poll"))(nullptr, 0, 0);
  return poll_was_called;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved.
extern "C" {

RDSD_API int poll(pollfd* entries, nfds_t count, int timeout) {
  static auto* const usual = next_definition<int(pollfd*, nfds_t, int)>("poll");
  poll_was_called = true;
  return wait_milliseconds(timeout, [=](int limit) { return usual(entries, count, limit); });
}

RDSD_API int ppoll(pollfd* entries, nfds_t count, const timespec* timeout, const sigset_t* mask) {
  using namespace std::chrono;
  static auto* const usual =
      next_definition<int(pollfd*, nfds_t, const timespec*, const sigset_t*)>("ppoll");
  auto* threads = scheduler::of_this_thread();
  if (threads == nullptr || (timeout != nullptr && !is_valid_wait(*timeout)))
    return usual(entries, count, timeout, mask);
  std::optional<nanoseconds> limit;
  if (timeout != nullptr && seconds{timeout->tv_sec} < seconds{years{100}})
    limit = seconds{timeout->tv_sec} + nanoseconds{timeout->tv_nsec};
  const timespec no_time{};
  return wait_virtually(*threads, limit, [&] { return usual(entries, count, &no_time, mask); });
}

RDSD_API int epoll_wait(int set, epoll_event* events, int most, int timeout) {
  static auto* const usual = next_definition<int(int, epoll_event*, int, int)>("epoll_wait");
  return wait_milliseconds(timeout, [=](int limit) { return usual(set, events, most, limit); });
}

RDSD_API int epoll_pwait(int set, epoll_event* events, int most, int timeout,
                         const sigset_t* mask) {
  static auto* const usual =
      next_definition<int(int, epoll_event*, int, int, const sigset_t*)>("epoll_pwait");
  return wait_milliseconds(timeout,
                           [=](int limit) { return usual(set, events, most, limit, mask); });
}

// What a program that was built with _FORTIFY_SOURCE calls.

RDSD_API int __poll_chk(pollfd* entries, nfds_t count, int timeout, std::size_t bytes) {
  if (bytes / sizeof *entries < count)
    std::abort();
  return poll(entries, count, timeout);
}

RDSD_API int __ppoll_chk(pollfd* entries, nfds_t count, const timespec* timeout,
                         const sigset_t* mask, std::size_t bytes) {
  if (bytes / sizeof *entries < count)
    std::abort();
  return ppoll(entries, count, timeout, mask);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
