#pragma once

#include "api/channel/layout.hpp"

#include <system_error>

namespace rdsd::channel {

/// Whoever made the socket calls this once, before anyone else can have the channel.
inline void prepare_locks(header& state) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&state.send.lock.mutex, &attributes);
  pthread_mutex_init(&state.receive.lock.mutex, &attributes);
  pthread_mutexattr_destroy(&attributes);
}

/// Holds one direction's lock. If its last holder died, `repair` runs first; it must itself be
/// safe to interrupt and run again.
class robust_guard {
public:
  template <class Repair>
  robust_guard(client_lock& lock, Repair repair) : mutex_(lock.mutex) {
    const int error = pthread_mutex_lock(&mutex_);
    if (error == 0) [[likely]]
      return;
    if (error != EOWNERDEAD)
      throw std::system_error{EIO, std::generic_category(), "the socket's channel is corrupt"};
    repair();
    pthread_mutex_consistent(&mutex_);
  }
  robust_guard(const robust_guard&) = delete;
  robust_guard& operator=(const robust_guard&) = delete;
  ~robust_guard() { pthread_mutex_unlock(&mutex_); }

private:
  pthread_mutex_t& mutex_;
};

/// Keeps the compiler from reordering the writes around it, for the sake of whoever repairs after
/// this process is killed between them.
inline void crash_barrier() {
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

} // namespace rdsd::channel
