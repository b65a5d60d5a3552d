#pragma once

#include "api/channel/layout.hpp"

#include <linux/futex.h>

#include <system_error>

namespace rdsd::channel {

[[noreturn, gnu::cold]] inline void throw_corrupt() {
  throw std::system_error{EIO, std::generic_category(), "the socket's channel is corrupt"};
}

inline void prepare_lock(pthread_mutex_t& mutex) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&mutex, &attributes);
  pthread_mutexattr_destroy(&attributes);
}

/// Whoever made the socket calls this once, before anyone else can have the channel.
inline void prepare_locks(header& state) {
  prepare_lock(state.send.lock.mutex);
  prepare_lock(state.receive.lock.mutex);
}

/// The calling thread, as the kernel's robust futexes know it.
struct robust_thread {
  /// Null until `quick_guard` has met the thread, and for ever where its short cut does not apply.
  robust_list_head* list;
  /// From a list entry to its word.
  long word_offset;
  std::uint32_t id;
  bool is_met;
};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local robust_thread this_thread{};

/// The C library's calls on a robust mutex clear the thread's pending entry. If they come from a
/// signal handler, as through `exit`, that may be all that stands for a `quick_guard`.
inline int keeping_pending(int (*call)(pthread_mutex_t*), pthread_mutex_t& mutex) {
  auto* const list = this_thread.list;
  auto* const pending = list == nullptr ? nullptr : list->list_op_pending;
  const int error = call(&mutex);
  if (list != nullptr)
    list->list_op_pending = pending;
  return error;
}

/// Only looks, so the node may ask. Without glibc, whose mutex shows that, it says no.
inline bool has_lost_its_owner([[maybe_unused]] pthread_mutex_t& mutex) {
#ifdef __GLIBC__
  return (std::atomic_ref{mutex.__data.__lock}.load() & FUTEX_OWNER_DIED) != 0;
#else
  return false;
#endif
}

/// The same. It says no, too, until a dead holder's work has been repaired.
inline bool is_unlocked([[maybe_unused]] pthread_mutex_t& mutex) {
#ifdef __GLIBC__
  return std::atomic_ref{mutex.__data.__lock}.load() == 0;
#else
  return false;
#endif
}

/// If the last holder died, `repair` runs first; it must itself be safe to interrupt and run again.
template <class Repair>
void lock_robustly(pthread_mutex_t& mutex, Repair repair) {
  const int error = keeping_pending(pthread_mutex_lock, mutex);
#ifdef __GLIBC__
  // Makes the locking sequentially consistent, for the sake of `is_unlocked`.
  std::atomic_ref{mutex.__data.__lock}.fetch_or(0);
#endif
  if (error == 0) [[likely]]
    return;
  if (error != EOWNERDEAD)
    throw_corrupt();
  repair();
  pthread_mutex_consistent(&mutex);
}

/// Holds one direction's lock.
class robust_guard {
public:
  template <class Repair>
  robust_guard(client_lock& lock, Repair repair) : mutex_(lock.mutex) {
    lock_robustly(mutex_, repair);
  }
  robust_guard(const robust_guard&) = delete;
  robust_guard& operator=(const robust_guard&) = delete;
  ~robust_guard() { keeping_pending(pthread_mutex_unlock, mutex_); }

private:
  pthread_mutex_t& mutex_;
};

/// Keeps the compiler from reordering the writes around it, for the sake of whoever repairs after
/// this process is killed between them.
inline void crash_barrier() {
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

} // namespace rdsd::channel
