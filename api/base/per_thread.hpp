#pragma once

#include <new>
#include <utility>

namespace rdsd {

/// One T for each thread that asks, on the heap. Unlike a thread_local T it can be asked for again
/// by destructors that run after its own, and it takes only a pointer of the static thread-local
/// space, of which a library that is loaded by dlopen gets little.
template <class T>
class per_thread {
public:
  /// Null if the thread has none.
  static T* find() { return own; }

  /// Null if memory has run out.
  static T* get() {
    if (own == nullptr) [[unlikely]] {
      static thread_local const per_thread at_thread_exit;
      own = new (std::nothrow) T{};
    }
    return own;
  }

  /// Throws instead.
  static T& of() {
    if (get() == nullptr)
      throw std::bad_alloc{};
    return *own;
  }

  per_thread(const per_thread&) = delete;
  per_thread& operator=(const per_thread&) = delete;
  ~per_thread() { delete std::exchange(own, nullptr); }

private:
  per_thread() = default;

  static inline constinit thread_local T* own = nullptr;
};

} // namespace rdsd
