#include "api/channel/client/quick_lock.hpp"

#include <sys/syscall.h>
#include <unistd.h>

/// Null unless the program runs under ThreadSanitizer, which would not see the lock being taken.
extern "C" [[gnu::weak]] void thread_sanitizer() asm("__tsan_init");

namespace rdsd::channel {
namespace {

#ifdef __GLIBC__
constexpr bool mutex_begins_with_its_word = offsetof(pthread_mutex_t, __data.__lock) == 0;
#else
constexpr bool mutex_begins_with_its_word = false;
#endif

/// Set at load time, since a fork could catch a later first use halfway.
const bool is_safe_to_fork = pthread_atfork(nullptr, nullptr, [] { this_thread = {}; }) == 0;

} // namespace

void quick_guard::meet_this_thread() {
  if (std::exchange(this_thread.is_met, true) || !mutex_begins_with_its_word ||
      thread_sanitizer != nullptr)
    return;
  robust_list_head* list = nullptr;
  std::size_t size = 0;
  if (is_safe_to_fork && syscall(SYS_get_robust_list, 0, &list, &size) == 0 && list != nullptr)
    this_thread = {list, list->futex_offset, static_cast<std::uint32_t>(gettid()), true};
}

void quick_guard::wake_a_waiter(pthread_mutex_t& mutex) {
  syscall(SYS_futex, &mutex, FUTEX_WAKE, 1, nullptr, nullptr, 0);
}

} // namespace rdsd::channel
