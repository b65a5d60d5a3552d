#pragma once

#include "api/channel/robust_lock.hpp"

namespace rdsd::channel {

/// Holds one direction's lock as `robust_guard` does, at half the cost if nobody else wants it.
/// That saves a send or a receive of 64 bytes about a quarter of its time.
///
/// A robust mutex is a word with its owner's thread id. The kernel marks that word when the owner
/// dies if it is on the thread's robust list, or is that list's one pending entry. The C library
/// links and unlinks it; this leaves it pending throughout. So the holder must not take another
/// robust mutex, such as a pin's: a death just then would go unnoticed. All but the free lock is
/// left to the C library.
class quick_guard {
public:
  template <class Repair>
  [[gnu::always_inline]] quick_guard(client_lock& lock, Repair repair) : mutex_(lock.mutex) {
    if (auto* list = this_thread.list; list != nullptr) [[likely]] {
      outer_ = list->list_op_pending;
      list->list_op_pending = reinterpret_cast<robust_list*>(reinterpret_cast<std::byte*>(&mutex_) -
                                                             this_thread.word_offset);
      crash_barrier();
      if (std::uint32_t free = 0; word().compare_exchange_strong(free, this_thread.id)) [[likely]] {
        list_ = list;
        return;
      }
      list->list_op_pending = outer_;
    } else {
      meet_this_thread();
    }
    lock_robustly(mutex_, repair);
  }
  quick_guard(const quick_guard&) = delete;
  quick_guard& operator=(const quick_guard&) = delete;

  [[gnu::always_inline]] ~quick_guard() {
    if (list_ == nullptr) [[unlikely]] {
      keeping_pending(pthread_mutex_unlock, mutex_);
      return;
    }
    if ((word().exchange(0) & FUTEX_WAITERS) != 0) [[unlikely]]
      wake_a_waiter(mutex_);
    crash_barrier();
    list_->list_op_pending = outer_;
  }

private:
  static void meet_this_thread();
  static void wake_a_waiter(pthread_mutex_t& mutex);
  std::atomic_ref<std::uint32_t> word() const {
    return std::atomic_ref{*reinterpret_cast<std::uint32_t*>(&mutex_)};
  }

  pthread_mutex_t& mutex_;
  robust_list_head* list_ = nullptr;
  /// What was pending in the call that a signal handler has interrupted.
  robust_list* outer_ = nullptr;
};

} // namespace rdsd::channel
